import { Agent } from '@mastra/core/agent';
import { Mastra } from '@mastra/core/mastra';
import { InMemoryStore } from '@mastra/core/storage';
import { Memory } from '@mastra/memory';
import { mastraProcessor } from 'capstan/mastra';
import { onTestFinished, vi } from 'vitest';

export const METHODS = ['generate', 'stream'] as const;
const POLICY = 'Answer briefly, and cite the order. '.repeat(100);
export const ADA = { thread: 't1', resource: 'ada' };

/** An agent registered with Mastra. `memory` holds Memory's options; `caps` and `resolvers` make its processor. */
export function createAgent({ caps, resolvers, memory, storage = new InMemoryStore(), server, ...config }) {
  const agent = new Agent({
    id: 'support',
    name: 'Support',
    instructions: POLICY,
    inputProcessors: caps ? [mastraProcessor(caps, resolvers)] : [],
    memory: memory && new Memory({ storage, options: memory }),
    ...config,
  });
  return new Mastra({ agents: { agent }, storage, server, logger: false }).getAgent('agent');
}

async function settle(method, started) {
  const chunks = method === 'stream' ? await Array.fromAsync(started.fullStream) : [];
  const result = method === 'stream' ? await started.getFullOutput() : started;
  if (result.error) throw result.error;
  return { ...result, chunks };
}

export const ask = async (agent, method, input, options) => settle(method, await agent[method](input, options));

export async function approve(agent, method, { runId, suspendPayload }, options) {
  const resume = method === 'stream' ? 'approveToolCall' : 'approveToolCallGenerate';
  return settle(method, await agent[resume]({ runId, toolCallId: suspendPayload.toolCallId, ...options }));
}

/** Router strings use the global `fetch`. */
export function routeTo(endpoint, apiKey = 'test') {
  vi.stubGlobal('fetch', endpoint.fetch).stubEnv('ANTHROPIC_API_KEY', apiKey);
  onTestFinished(() => {
    vi.unstubAllGlobals().unstubAllEnvs();
  });
}

export const call = (name, input = {}) => ({ calls: [{ name, input }] });

/** The tool results in the last request, as Anthropic receives them. */
export const resultsSent = (endpoint) =>
  endpoint.requests
    .at(-1)
    .body.messages.flatMap(({ content }) => content)
    .filter((part) => part.type === 'tool_result')
    .map(({ content }) => content);
