import { openaiError } from '../chat/writer.ts';
import type { Outgoing, Writer } from '../core/dialect.ts';
import { deltas, serverSentEvents } from '../core/framing.ts';
import type { Item } from './responses-prompt.ts';

function outputOf({ id, text, reasoning, calls }: Outgoing): Item[] {
  const thought = {
    type: 'reasoning',
    id: `rs_${id}`,
    encrypted_content: `encrypted_${id}`,
    summary: [{ type: 'summary_text', text: reasoning }],
  };
  const content = [{ type: 'output_text', text, annotations: [] }];
  return [
    ...(reasoning ? [thought] : []),
    ...(text ? [{ type: 'message', id: `msg_${id}`, role: 'assistant', content }] : []),
    ...calls.map(({ id: call_id, name, input }, index) => ({
      type: 'function_call',
      id: `fc_${id}_${index}`,
      call_id,
      name,
      arguments: JSON.stringify(input),
      status: 'completed',
    })),
  ];
}

function progressOf(item: Item, answer: Outgoing): object[] {
  if (item.type === 'message')
    return deltas(answer.text).map((delta) => ({ type: 'response.output_text.delta', delta }));
  if (item.type === 'function_call') return [{ type: 'response.function_call_arguments.delta', delta: item.arguments }];
  return [
    { type: 'response.reasoning_summary_part.added' },
    ...deltas(answer.reasoning).map((delta) => ({ type: 'response.reasoning_summary_text.delta', delta })),
    { type: 'response.reasoning_summary_part.done' },
  ].map((event) => ({ ...event, summary_index: 0 }));
}

/** `store` is told each response's id and output, which later requests may refer to. */
export function responsesWriter(model: string, store: (id: string, output: Item[]) => void): Writer {
  function response(answer: Outgoing) {
    const { usage, longWritten, stopReason } = answer;
    const id = `resp_${answer.id}`;
    const output = outputOf(answer);
    store(id, output);
    return {
      id,
      object: 'response',
      created_at: Math.floor(Date.now() / 1000),
      model,
      status: stopReason ? 'incomplete' : 'completed',
      incomplete_details: stopReason ? { reason: stopReason } : null,
      output,
      usage: {
        input_tokens: usage.input,
        input_tokens_details: {
          cached_tokens: usage.read,
          cache_write_tokens: usage.written,
          cache_write_tokens_details: { ttl_30m_tokens: usage.written - longWritten, ttl_12h_tokens: longWritten },
        },
        output_tokens: usage.output,
        total_tokens: usage.input + usage.output,
      },
    };
  }

  return {
    framing: serverSentEvents,
    body: response,
    events(answer) {
      const whole = response(answer);
      return {
        opening: [{ type: 'response.created', response: { ...whole, status: 'in_progress', output: [], usage: null } }],
        content: whole.output.flatMap((item, output_index) => [
          { type: 'response.output_item.added', output_index, item: item.call_id ? { ...item, arguments: '' } : item },
          ...progressOf(item, answer).map((event) => ({ ...event, item_id: item.id, output_index })),
          { type: 'response.output_item.done', output_index, item },
        ]),
        closing: [{ type: `response.${whole.status}`, response: whole }],
      };
    },
    error: (failure, inStream) => ({ ...(inStream && { type: 'error', sequence_number: 1 }), ...openaiError(failure) }),
  };
}
