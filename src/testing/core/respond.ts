import { setImmediate } from 'node:timers/promises';
import type { Exchange, Outgoing } from './dialect.ts';
import type { ScriptedError } from './types.ts';

type Signal = AbortSignal | null | undefined;

function streamed(chunks: Uint8Array[], contentType: string, signal: Signal, cut = false): Response {
  const remaining = chunks.values();
  const source: UnderlyingDefaultSource<Uint8Array> = {
    async pull(controller) {
      signal?.throwIfAborted();
      const next = remaining.next();
      if (!next.done) return controller.enqueue(next.value);
      if (!cut) return controller.close();
      // An error empties every queue downstream, so let the reader take what was sent first.
      await setImmediate();
      throw new TypeError('terminated');
    },
  };
  return new Response(new ReadableStream(source, { highWaterMark: 0 }), { headers: { 'content-type': contentType } });
}

export function respond({ stream, writer }: Exchange, answer: Outgoing, signal: Signal, cut: boolean): Response {
  if (!stream) {
    if (cut) throw new TypeError('terminated');
    return Response.json(writer.body(answer));
  }
  const { opening, content, closing } = writer.events(answer);
  const events = [...opening, ...content, ...(cut ? [] : closing)];
  return streamed(events.map(writer.framing.event), writer.framing.contentType, signal, cut);
}

export function fail({ stream, writer }: Exchange, error: ScriptedError, empty: Outgoing, signal: Signal): Response {
  const inStream = stream && error.inStream === true;
  const body = error.body ?? writer.error(error, inStream);
  if (inStream) {
    const { event, error: errorEvent, contentType } = writer.framing;
    return streamed([...writer.events(empty).opening.map(event), errorEvent(body, error.status)], contentType, signal);
  }
  const init = { status: error.status, headers: error.headers ?? {} };
  return typeof body === 'string' ? new Response(body, init) : Response.json(body, init);
}
