import type { LoggedRequest, Reply, ScriptedAnswer, ScriptedError } from './types.ts';

type Settled = ScriptedAnswer | { error: ScriptedError };

async function settle(reply: Reply, request: LoggedRequest): Promise<Settled> {
  if (typeof reply === 'function') return settle(await reply(request), request);
  if (typeof reply === 'string') return { text: reply };
  if (typeof reply === 'object' && reply !== null) return reply;
  throw new TypeError(`A reply was ${String(reply)}. Give a string, { text, reasoning, calls } or { error }.`);
}

/** Runs a scripted reply, giving up as soon as the request is aborted. */
export async function play(
  reply: Reply,
  request: LoggedRequest,
  signal: AbortSignal | null | undefined,
): Promise<Settled> {
  const aborted = Promise.withResolvers<never>();
  const abort = () => aborted.reject(signal?.reason);
  signal?.addEventListener('abort', abort);
  try {
    return await Promise.race([aborted.promise, settle(reply, request)]);
  } finally {
    signal?.removeEventListener('abort', abort);
  }
}

let idsIssued = 0;

/** Of fixed width, so that sizes do not depend on what else ran in the process. */
export function uniqueId(): string {
  return String(++idsIssued).padStart(8, '0');
}
