import { anthropic } from '@ai-sdk/anthropic';
import type { ToolSet } from 'ai';
import type { Scenario, Skill, ToolDefinition, Turn } from '../scenario.ts';
import { SERVER_SEARCH } from '../scripted-model.ts';
import { type Stage, toolsOf } from './contender.ts';

// What an application on a bare framework writes by hand to offer the same skills, memory, mode, clock and servers.

export interface PeerOptions {
  /** Marks the system prompt, declares every tool up front and appends state as messages. */
  tuned?: boolean;
  /** Leaves the MCP tools to Anthropic's server-side search. */
  defer?: boolean;
  ttl?: '1h';
  /** Has Anthropic drop the reasoning that a changed prefix invalidates, where it would refuse the request. */
  dropReasoning?: boolean;
  /** Shows Mastra's observer only the last 2,000 tokens of its earlier notes. */
  leanObserver?: boolean;
}

const define = (name: string, description: string, ...required: string[]): ToolDefinition => ({
  name,
  description,
  inputSchema: {
    type: 'object',
    properties: Object.fromEntries(required.map((field) => [field, { type: 'string' }])),
    required,
  },
});

export const SKILL_AND_MEMORY_TOOLS = [
  define('load_skill', "Get a skill's instructions. Call it before a task that a skill covers.", 'name'),
  define('read_skill_file', "Read one of a skill's files.", 'name', 'path'),
  define('remember', 'Save one short, lasting fact for future conversations.', 'text'),
  define('forget', 'Delete a saved fact that is outdated or unwanted.', 'id'),
  define('search_memory', 'Search saved facts by keyword.', 'query'),
];

export function peerTools({ scenario, run }: Stage, turn: Turn, { tuned, defer }: PeerOptions): ToolSet {
  return {
    ...toolsOf([...scenario.ownTools, ...SKILL_AND_MEMORY_TOOLS], run),
    // A deferred tool stays declared, since the history may refer to it.
    ...toolsOf(tuned || defer ? scenario.mcpTools : turn.connected, run, { defer }),
    ...(defer && { [SERVER_SEARCH]: anthropic.tools.toolSearchRegex_20251119() }),
  };
}

const cacheControl = ({ ttl }: PeerOptions) => ({ type: 'ephemeral' as const, ...(ttl && { ttl }) });

/** Turns on Anthropic's automatic caching. The other providers need no setting. */
export const requestOptions = (options: PeerOptions) => ({
  anthropic: {
    cacheControl: cacheControl(options),
    ...(options.dropReasoning && { thinking: { blockBinding: { prefixMismatchBehavior: 'drop_block' as const } } }),
  },
});

const cacheMark = (options: PeerOptions) => ({
  anthropic: { cacheControl: cacheControl(options) },
  openai: { promptCacheBreakpoint: { mode: 'explicit' } },
});

const skillLine = ({ name, description }: Skill) => `Skill ${name}: ${description}`;

export const fixedInstructions = ({ system, skills }: Scenario): string =>
  [system, ...skills.map(skillLine)].join('\n');

/** What changes, by a key that stays the same while the text is replaced. */
export function stateOf({ skills, mcpTools }: Scenario, turn: Turn): Record<string, string> {
  return {
    ...Object.fromEntries(turn.skills.slice(skills.length).map((skill) => [skill.name, skillLine(skill)])),
    ...Object.fromEntries(turn.facts.map((fact, index) => [`fact ${index}`, `Fact ${index}: ${fact}`])),
    mode: turn.mode,
    time: turn.time,
    servers: `The tracker tools are ${turn.connected.length < mcpTools.length ? 'offline' : 'online'}.`,
  };
}

export function changes(state: Record<string, string>, told: Record<string, string> = {}): string {
  return Object.entries(state)
    .flatMap(([key, text]) => (told[key] === text ? [] : text))
    .join('\n');
}

export function instructionsFor(scenario: Scenario, turn: Turn, options: PeerOptions) {
  const fixed = fixedInstructions(scenario);
  return options.tuned
    ? { role: 'system' as const, content: fixed, providerOptions: cacheMark(options) }
    : { role: 'system' as const, content: `${fixed}\n${changes(stateOf(scenario, turn))}` };
}
