import type { Route } from './route.ts';
import { unknownModel } from './unknown-model.ts';

const HEADER = 'x-session-affinity';

/** Each of Fireworks' replicas has a cache of its own, so a session has to keep to one. */
export const fireworks: Route = {
  ...unknownModel,
  name: 'fireworks',
  readPrice: 0.5,
  finish(params, { session }) {
    const chosen = Object.keys(params.headers ?? {}).some((name) => name.toLowerCase() === HEADER);
    return chosen || !session ? params : { ...params, headers: { ...params.headers, [HEADER]: session } };
  },
};
