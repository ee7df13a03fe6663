import type { LanguageModelV4 } from '@ai-sdk/provider';
import { jsonSchema, type ToolSet, tool } from 'ai';
import type { Scenario, Session, ToolDefinition, Turn } from '../scenario.ts';

export interface Stage {
  scenario: Scenario;
  model: LanguageModelV4;
  /** The same model and cache, for a peer's summary requests. */
  summariser: LanguageModelV4;
  /** The endpoint, for a framework that brings its own provider package. */
  fetch: typeof globalThis.fetch;
  /** Runs one of the scenario's tools. */
  run(name: string, input: unknown): string | Promise<string>;
}

export interface Agent {
  /** Runs the agent's loop on the turn's prompt. Sessions come one after another. */
  answer(session: Session, turn: Turn): Promise<void>;
  close?(): Promise<void>;
}

/** One way to set up an agent. */
export type Contender = (stage: Stage) => Agent | Promise<Agent>;

export function toolsOf(definitions: readonly ToolDefinition[], run: Stage['run'], { defer = false } = {}): ToolSet {
  const deferral = defer && { providerOptions: { anthropic: { deferLoading: true } } };
  return Object.fromEntries(
    definitions.map(({ name, description, inputSchema }) => [
      name,
      tool({ description, inputSchema: jsonSchema(inputSchema), execute: (input) => run(name, input), ...deferral }),
    ]),
  );
}
