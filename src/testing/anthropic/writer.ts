import type { Outgoing, Writer } from '../core/dialect.ts';
import { awsEventStream, deltas, serverSentEvents } from '../core/framing.ts';
import type { Binding } from './bound-thinking.ts';
import type { Content, Tool } from './request.ts';
import { serverToolSearch } from './tool-search.ts';

const ERROR_TYPES: Record<number, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

/** A block as its stream opens it, then the deltas that fill it. */
function unfold(part: Content): [Content, ...unknown[]] {
  if (part.text !== undefined) {
    return [{ ...part, text: '' }, ...deltas(part.text).map((text) => ({ type: 'text_delta', text }))];
  }
  if (part.thinking !== undefined) {
    return [
      { type: 'thinking', thinking: '' },
      ...deltas(part.thinking).map((thinking) => ({ type: 'thinking_delta', thinking })),
      { type: 'signature_delta', signature: part.signature },
    ];
  }
  if (part.input === undefined) return [part];
  const json = deltas(JSON.stringify(part.input));
  return [{ ...part, input: {} }, ...json.map((partial_json) => ({ type: 'input_json_delta', partial_json }))];
}

export function messagesWriter(model: string, tools: readonly Tool[], binding: Binding): Writer {
  function message({ id, text, reasoning, calls, stopReason, usage, longWritten }: Outgoing) {
    const content: Content[] = [
      ...(reasoning ? [{ type: 'thinking', thinking: reasoning, signature: binding.sign(reasoning) }] : []),
      ...(text ? [{ type: 'text', text }] : []),
      ...calls.flatMap((call) => serverToolSearch(call, tools) ?? { type: 'tool_use', ...call }),
    ];
    const dropped = binding.dropped.map((path) => ({
      type: 'thinking_dropped',
      path,
      reason: 'prefix_binding_mismatch',
    }));
    return {
      type: 'message',
      id: `msg_${id}`,
      role: 'assistant',
      model,
      content,
      stop_reason: stopReason ?? (content.some(({ type }) => type === 'tool_use') ? 'tool_use' : 'end_turn'),
      stop_sequence: null,
      ...(dropped.length > 0 && { input_transformations: dropped }),
      usage: {
        input_tokens: usage.uncached,
        cache_read_input_tokens: usage.read,
        cache_creation_input_tokens: usage.written,
        cache_creation: {
          ephemeral_5m_input_tokens: usage.written - longWritten,
          ephemeral_1h_input_tokens: longWritten,
        },
        output_tokens: usage.output,
      },
    };
  }

  return {
    framing: serverSentEvents,
    body: message,
    events(answer) {
      const { content, stop_reason, ...head } = message(answer);
      return {
        opening: [{ type: 'message_start', message: { ...head, content: [], stop_reason: null } }],
        content: content.flatMap((part, index) => {
          const [content_block, ...rest] = unfold(part);
          return [
            { type: 'content_block_start', index, content_block },
            ...rest.map((delta) => ({ type: 'content_block_delta', index, delta })),
            { type: 'content_block_stop', index },
          ];
        }),
        closing: [
          { type: 'message_delta', delta: { stop_reason, stop_sequence: null }, usage: head.usage },
          { type: 'message_stop' },
        ],
      };
    },
    error: ({ status = 400, message, code }) => ({
      type: 'error',
      error: { type: code ?? ERROR_TYPES[status] ?? 'api_error', message },
    }),
  };
}

/** InvokeModel wraps each of Anthropic's events in one of its own, and has its own error body. */
export function onInvokeModel(writer: Writer): Writer {
  const wrap = (event: unknown) => ({ chunk: { bytes: Buffer.from(JSON.stringify(event)).toString('base64') } });
  return {
    ...writer,
    framing: { ...awsEventStream, event: (event) => awsEventStream.event(wrap(event)) },
    error: ({ message }) => ({ message }),
  };
}
