import type { Outgoing, Writer } from '../core/dialect.ts';
import { deltas, serverSentEvents } from '../core/framing.ts';

const STATUSES: Record<number, string> = { 400: 'INVALID_ARGUMENT', 429: 'RESOURCE_EXHAUSTED', 503: 'UNAVAILABLE' };

function partsOf({ text, reasoning, calls }: Outgoing, split: (text: string) => string[]): object[] {
  return [
    ...split(reasoning).map((text) => ({ text, thought: true })),
    ...split(text).map((text) => ({ text })),
    ...calls.map(({ id, name, input }, index) => ({
      functionCall: { id, name, args: input },
      ...(index === 0 && { thoughtSignature: Buffer.from(id).toString('base64') }),
    })),
  ];
}

function finished({ id, stopReason = 'STOP', usage }: Outgoing, parts: object[]) {
  return {
    responseId: id,
    candidates: [{ content: { role: 'model', parts }, finishReason: stopReason }],
    usageMetadata: {
      promptTokenCount: usage.input,
      cachedContentTokenCount: usage.read,
      candidatesTokenCount: usage.output,
      totalTokenCount: usage.input + usage.output,
    },
  };
}

export const geminiWriter: Writer = {
  framing: serverSentEvents,
  body: (answer) =>
    finished(
      answer,
      partsOf(answer, (text) => (text ? [text] : [])),
    ),
  events: (answer) => ({
    opening: [],
    content: partsOf(answer, deltas).map((part) => ({ candidates: [{ content: { role: 'model', parts: [part] } }] })),
    closing: [finished(answer, [])],
  }),
  error: ({ status = 400, message, code }) => ({
    error: { code: status, message, status: code ?? STATUSES[status] ?? 'INTERNAL' },
  }),
};
