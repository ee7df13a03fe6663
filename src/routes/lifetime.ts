import type { Lifetime } from './route.ts';

/** A lifetime from its name, such as `5m` or `12h`. */
export function lifetime(name: `${number}${'m' | 'h'}`, writePrice = 1): Lifetime {
  return { name, ms: Number.parseFloat(name) * (name.endsWith('h') ? 3_600_000 : 60_000), writePrice };
}
