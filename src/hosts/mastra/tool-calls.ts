import { isDeepStrictEqual } from 'node:util';
import type { MastraDBMessage } from '@mastra/core/agent';

export interface ToolCall {
  readonly toolName: string;
  readonly toolCallId: string;
  readonly input: unknown;
}

/** Without `output`, the call has not run in this process. */
type Source = ToolCall & { readonly output?: unknown };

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
  readonly #sources = new Map<string, Source>();
  readonly #mapped: Source[] = [];
  readonly #hookAnswers = new Set<unknown>();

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

  /** Notes what Mastra got for a call, which is a hook's answer if the tool did not run. */
  answer(toolCallId: string, output: unknown): void {
    if (!this.#sources.has(toolCallId)) this.#hookAnswers.add(output);
  }

  /**
   * Mastra maps outputs in the order of their calls, and maps one again if an output processor has changed it.
   * Undefined for a hook's answer.
   */
  sourceOf(name: string, output: unknown): Source | undefined {
    const order = openCalls(this.#messages()).map(({ toolCallId }) => toolCallId);
    const all = [...this.#sources.values()].filter(({ toolName }) => toolName === name);
    const waiting = all
      .filter((source) => !this.#mapped.includes(source))
      .sort((a, b) => order.indexOf(a.toolCallId) - order.indexOf(b.toolCallId));
    const exact = waiting.find((source) => isDeepStrictEqual(source.output, output));
    if (!exact && this.#hookAnswers.has(output)) return undefined;
    const source =
      exact ??
      waiting.find((source) => !('output' in source)) ??
      this.#mapped.findLast(({ toolName }) => toolName === name) ??
      waiting[0];
    if (source) this.#mapped.push(source);
    return source;
  }
}
