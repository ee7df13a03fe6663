import type { Message, Part } from './message.ts';

type ToolMessage = Extract<Message, { role: 'tool' }>;

/** Results in the form in which a UI will give them back, so that they are sent the same way before and after. */
export function asReloaded(message: ToolMessage, previous: Message | undefined): ToolMessage {
  return inCallOrder(withDenialsAsErrors(message), previous);
}

const isDenial = (part: Part) => part.type === 'tool-result' && part.output.type === 'execution-denied';

function withDenialsAsErrors(message: ToolMessage): ToolMessage {
  // An approval in the prompt is for a tool that the provider runs, whose package must see the denial as such.
  if (!message.content.some(isDenial) || message.content.some(({ type }) => type !== 'tool-result')) return message;
  const content = message.content.map((part) => {
    if (part.type !== 'tool-result' || part.output.type !== 'execution-denied' || part.output.providerOptions)
      return part;
    return {
      ...part,
      output: { type: 'error-text', value: part.output.reason ?? 'Tool call execution denied.' } as const,
    };
  });
  return { ...message, content };
}

/** Results arrive in the order in which tools finish or are approved. */
function inCallOrder(message: ToolMessage, previous: Message | undefined): ToolMessage {
  if (message.content.length < 2 || previous?.role !== 'assistant') return message;
  const ranks = new Map(previous.content.map((part, rank) => [part.type === 'tool-call' && part.toolCallId, rank]));
  const rankOf = (part: Part) => (part.type === 'tool-result' ? ranks.get(part.toolCallId) : undefined) ?? ranks.size;
  return { ...message, content: message.content.toSorted((a, b) => rankOf(a) - rankOf(b)) };
}
