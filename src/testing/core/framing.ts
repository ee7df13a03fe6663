import { crc32 } from 'node:zlib';
import type { Framing } from './dialect.ts';

function dataLine(event: unknown): Uint8Array {
  return Buffer.from(`data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`);
}

export const serverSentEvents: Framing = { contentType: 'text/event-stream', event: dataLine, error: dataLine };

const STRING_HEADER = 7;

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function withChecksum(...parts: Buffer[]): Buffer {
  const bytes = Buffer.concat(parts);
  return Buffer.concat([bytes, uint32(crc32(bytes))]);
}

function awsMessage(headers: Record<string, string>, payload: unknown): Uint8Array {
  const head = Buffer.concat(
    Object.entries(headers).flatMap(([name, value]) => [
      Buffer.of(name.length),
      Buffer.from(name),
      Buffer.of(STRING_HEADER, 0, value.length),
      Buffer.from(value),
    ]),
  );
  const body = Buffer.from(JSON.stringify(payload));
  // Two lengths and two checksums add 16 bytes.
  return withChecksum(withChecksum(uint32(head.length + body.length + 16), uint32(head.length)), head, body);
}

const AWS_EXCEPTIONS: Record<number, string> = {
  400: 'validationException',
  429: 'throttlingException',
  503: 'serviceUnavailableException',
};

/** Bedrock's binary framing. Each event is an object whose only key is the event type. */
export const awsEventStream: Framing = {
  contentType: 'application/vnd.amazon.eventstream',
  event(event) {
    const [type, payload] = Object.entries(event as object)[0] as [string, unknown];
    return awsMessage({ ':message-type': 'event', ':event-type': type }, payload);
  },
  error(body, status) {
    const type = AWS_EXCEPTIONS[status] ?? 'internalServerException';
    return awsMessage({ ':message-type': 'exception', ':exception-type': type }, body);
  },
};

/** Splits text into stream deltas, never inside a surrogate pair. */
export function deltas(text: string): string[] {
  return text.match(/.{1,64}/gsu) ?? [];
}
