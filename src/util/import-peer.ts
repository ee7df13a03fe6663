import { CapstanError } from '../errors.ts';

/** Loads an optional peer on first use. If it is not installed, the error gives the install command. */
export async function importPeer<MODULE>(feature: string, name: string, load: () => Promise<MODULE>): Promise<MODULE> {
  try {
    return await load();
  } catch (cause) {
    if (!/MODULE_NOT_FOUND/.test(String((cause as { code?: unknown }).code))) throw cause;
    throw new CapstanError('missing-peer', `${feature} needs the package ${name}. Run: npm install ${name}`, { cause });
  }
}
