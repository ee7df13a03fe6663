import { createAnthropic } from '@ai-sdk/anthropic';

let replies = 0;

function events(message: object, text: string): string {
  const all = [
    { type: 'message_start', message: { ...message, content: [], stop_reason: null } },
    { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
    { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text } },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 3 } },
    { type: 'message_stop' },
  ];
  return all.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');
}

/** The real provider package on an endpoint that does no work. It makes the calls that `nextCall` gives it. */
export function idleModel(nextCall: () => { name: string; input: object } | undefined = () => undefined) {
  const fetch: typeof globalThis.fetch = async (_url, init) => {
    const body = String(init?.body);
    const id = `id_${replies++}`;
    const call = nextCall();
    const text = `Reply ${id}.`;
    const input = Math.ceil(body.length / 4);
    const message = {
      id,
      type: 'message',
      role: 'assistant',
      model: 'claude-opus-5-5',
      content: [call ? { type: 'tool_use', id, ...call } : { type: 'text', text }],
      stop_reason: call ? 'tool_use' : 'end_turn',
      usage: { input_tokens: 0, cache_read_input_tokens: input, cache_creation_input_tokens: 0, output_tokens: 3 },
    };
    if (!body.slice(-40).includes('"stream":true')) return Response.json(message);
    return new Response(events(message, text), { headers: { 'content-type': 'text/event-stream' } });
  };
  return createAnthropic({ apiKey: 'idle', fetch })('claude-opus-5-5');
}
