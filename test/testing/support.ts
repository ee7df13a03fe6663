import { generateText, jsonSchema, tool } from 'ai';
import type { Endpoint } from 'capstan/testing';
import { afterEach, beforeEach, vi } from 'vitest';

globalThis.AI_SDK_LOG_WARNINGS = false;

/** Text of exactly this many tokens. */
export const tokens = (count: number, letter = 'a') => letter.repeat(count * 4);

export const user = (text: string, providerOptions?) => ({
  role: 'user' as const,
  content: [{ type: 'text' as const, text, providerOptions }],
});
export const assistant = (content) => ({ role: 'assistant' as const, content });
export const system = (content: string, providerOptions?) => ({ role: 'system' as const, content, providerOptions });

/** An assistant message that calls `look` once for each id, and the results. The last result takes the options. */
export const toolTurn = (ids: string[], providerOptions?) => [
  assistant(ids.map((toolCallId) => ({ type: 'tool-call', toolCallId, toolName: 'look', input: {} }))),
  {
    role: 'tool' as const,
    content: ids.map((toolCallId) => ({
      type: 'tool-result' as const,
      toolCallId,
      toolName: 'look',
      output: { type: 'text' as const, value: 'seen' },
      providerOptions: toolCallId === ids.at(-1) ? providerOptions : undefined,
    })),
  },
];

export const aTool = (options = {}) =>
  tool({ inputSchema: jsonSchema({ type: 'object', properties: {} }), execute: () => 'seen', ...options });

/** Sends messages through a real provider model, and returns the endpoint's record of the request, refused or not. */
export function sender(endpoint: Endpoint, model) {
  return async (messages, options = {}) => {
    const index = endpoint.requests.length;
    const call = generateText({ model, messages, allowSystemInMessages: true, maxRetries: 0, ...options });
    const result = await call.catch((error) => {
      if (!endpoint.requests[index]?.refusal) throw error;
    });
    const request = endpoint.requests[index];
    const { read, written, uncached } = request.usage;
    return { ...request, split: [read, written, uncached], reply: result?.responseMessages ?? [], result };
  };
}

/** Posts a body that no provider package would send. */
export async function post(endpoint: Endpoint, url: string, body: object, headers = {}) {
  await endpoint.fetch(url, { method: 'POST', headers, body: JSON.stringify(body) });
  return endpoint.requests[endpoint.requests.length - 1];
}

export function useClock() {
  beforeEach(() => void vi.useFakeTimers({ toFake: ['Date'] }));
  afterEach(() => void vi.useRealTimers());
  return (minutes: number) => vi.setSystemTime(Date.now() + minutes * 60_000);
}
