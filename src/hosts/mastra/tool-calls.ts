import { isDeepStrictEqual } from 'node:util';
import type { MastraDBMessage } from '@mastra/core/agent';

export interface ToolCall {
  readonly toolName: string;
  readonly toolCallId: string;
  readonly input: unknown;
}

/** The calls of the last reply that have no result yet. */
export function openCalls(messages: readonly MastraDBMessage[]): ToolCall[] {
  const parts = messages.findLast(({ role }) => role === 'assistant')?.content.parts ?? [];
  return parts.flatMap((part) => {
    if (part.type !== 'tool-invocation') return [];
    const { state, toolName, toolCallId, args } = part.toolInvocation;
    return state === 'result' || state.startsWith('output-') ? [] : [{ toolName, toolCallId, input: args }];
  });
}

/** Mastra tells an approval rule only the input, and `toModelOutput` only the output. This finds their call. */
export class ToolCalls {
  readonly #messages: () => readonly MastraDBMessage[];
  /** The calls whose output is still to be mapped. */
  readonly #sources = new Map<string, ToolCall & { output?: unknown }>();

  /** Any of the `suspended` calls may have run before the suspension, and Mastra maps their outputs only now. */
  constructor(messages: () => readonly MastraDBMessage[], suspended: readonly ToolCall[] = []) {
    this.#messages = messages;
    for (const call of suspended) this.#sources.set(call.toolCallId, call);
  }

  idOf(name: string, input: unknown): string {
    const calls = openCalls(this.#messages()).filter(({ toolName }) => toolName === name);
    return (calls.find((call) => isDeepStrictEqual(call.input, input)) ?? calls[0])?.toolCallId ?? '';
  }

  finish(call: ToolCall, output: unknown): void {
    this.#sources.set(call.toolCallId, { ...call, output });
  }

  /** Undefined if the tool did not run. Where the output does not decide, order does: Mastra keeps that of the calls. */
  takeSourceOf(name: string, output: unknown): ToolCall | undefined {
    const order = openCalls(this.#messages()).map(({ toolCallId }) => toolCallId);
    const sources = [...this.#sources.values()]
      .filter(({ toolName }) => toolName === name)
      .sort((a, b) => order.indexOf(a.toolCallId) - order.indexOf(b.toolCallId));
    const source = sources.find((call) => isDeepStrictEqual(call.output, output)) ?? sources[0];
    if (source) this.#sources.delete(source.toolCallId);
    return source;
  }
}
