import type { Failure, Outgoing, Writer } from '../core/dialect.ts';
import { deltas, serverSentEvents } from '../core/framing.ts';
import type { Answer, Usage } from '../core/types.ts';
import type { ChatMessage, ChatRequest } from './prompt.ts';

export interface ChatFlavour {
  /** The message fields that carry reasoning. */
  reasoning?: (text: string) => object;
  /** Fields to add to `usage`. */
  usage?: (usage: Usage) => object;
  /** Whether a stream reports usage without being asked to. */
  alwaysReportsUsage?: boolean;
}

export function openaiError({ status = 400, message, code }: Failure) {
  const type = status === 429 ? 'rate_limit_error' : status >= 500 ? 'server_error' : 'invalid_request_error';
  return { error: { message, type, param: null, code: code ?? null } };
}

const reasoningContent = (text: string): object => ({ reasoning_content: text });

function toolCalls({ calls }: Answer) {
  return calls.map(({ id, name, input }) => ({
    id,
    type: 'function',
    function: { name, arguments: JSON.stringify(input) },
  }));
}

export function assistantMessage(answer: Answer, reasoningFields = reasoningContent): ChatMessage {
  return {
    role: 'assistant',
    content: answer.text || null,
    ...(answer.reasoning && reasoningFields(answer.reasoning)),
    ...(answer.calls.length > 0 && { tool_calls: toolCalls(answer) }),
  };
}

export function chatWriter(request: ChatRequest, flavour: ChatFlavour = {}): Writer {
  const { reasoning: reasoningFields = reasoningContent } = flavour;
  const head = ({ id }: Outgoing) => ({
    id: `chatcmpl-${id}`,
    created: Math.floor(Date.now() / 1000),
    model: request.model,
  });
  const finish = ({ stopReason, calls }: Outgoing) => stopReason ?? (calls.length > 0 ? 'tool_calls' : 'stop');
  const usageOf = ({ usage }: Outgoing) => ({
    prompt_tokens: usage.input,
    completion_tokens: usage.output,
    total_tokens: usage.input + usage.output,
    prompt_tokens_details: { cached_tokens: usage.read, cache_write_tokens: usage.written },
    ...flavour.usage?.(usage),
  });

  return {
    framing: serverSentEvents,
    error: openaiError,
    body(answer) {
      const message = assistantMessage(answer, reasoningFields);
      const choices = [{ index: 0, message, finish_reason: finish(answer) }];
      return { ...head(answer), object: 'chat.completion', choices, usage: usageOf(answer) };
    },
    events(answer) {
      const base = { ...head(answer), object: 'chat.completion.chunk' };
      const chunk = (delta: object, finish_reason: string | null = null) => ({
        ...base,
        choices: [{ index: 0, delta, finish_reason }],
      });
      const reportsUsage = flavour.alwaysReportsUsage || request.stream_options?.include_usage;
      return {
        opening: [chunk({ role: 'assistant' })],
        content: [
          ...(answer.reasoning ? [chunk(reasoningFields(answer.reasoning))] : []),
          ...deltas(answer.text).map((content) => chunk({ content })),
          ...toolCalls(answer).map((call, index) => chunk({ tool_calls: [{ index, ...call }] })),
        ],
        closing: [
          chunk({}, finish(answer)),
          ...(reportsUsage ? [{ ...base, choices: [], usage: usageOf(answer) }] : []),
          '[DONE]',
        ],
      };
    },
  };
}
