// What the processor relies on and Mastra does not document. A failure here means that Mastra has changed.
import { ModelRouterLanguageModel } from '@mastra/core/llm';
import { InMemoryStore } from '@mastra/core/storage';
import { createTool } from '@mastra/core/tools';
import { jsonSchema, tool, wrapLanguageModel } from 'ai';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { claude } from '../support/hosts.ts';
import { ADA, approve, ask, call, createAgent, resultsSent, routeTo } from './mastra-support.ts';

const adding = (added) => ({ id: 'adding', processInputStep: ({ tools }) => ({ tools: { ...tools, ...added } }) });
const loading = (load) => ({ id: 'loading', getLoadedToolsForRequestContext: load, processInputStep: () => ({}) });
const refund = (execute, more) =>
  createTool({ id: 'refund', description: '', inputSchema: z.object({ order: z.number() }), execute, ...more });

test('an AI SDK tool that a processor adds skips validation and approval', async () => {
  const { endpoint, model } = claude();
  const execute = vi.fn(() => 'Refunded.');
  const added = tool({ inputSchema: z.object({ order: z.number() }), needsApproval: true, execute });
  endpoint.reply(call('refund', { order: 'seven' }), 'Done.');
  await createAgent({ model, inputProcessors: [adding({ refund: added })] }).generate('Refund it.');
  expect(execute.mock.calls[0][0]).toEqual({ order: 'seven' });
});

test('a tool in prepared form is asked for approval, after its own check', async () => {
  const { endpoint, model } = claude();
  const prepared = {
    inputSchema: jsonSchema({ type: 'object' }),
    needsApprovalFn: () => true,
    beforeApproval: ({ order }) => (order === 7 ? undefined : { proceed: false, output: 'No such order.' }),
    execute: () => 'Refunded.',
  };
  endpoint.reply(call('refund', { order: 1 }), call('refund', { order: 7 }));
  const result = await createAgent({ model, inputProcessors: [adding({ refund: prepared })] }).generate('Refund it.');
  expect(resultsSent(endpoint)).toEqual(['No such order.']);
  expect(result.suspendPayload.args).toEqual({ order: 7 });
});

test('hooks see the tools of getLoadedToolsForRequestContext, but not those of processInputStep', async () => {
  const { endpoint, model } = claude();
  const beforeToolCall = vi.fn();
  const inputProcessors = [loading(() => ({ early: refund(() => 1) })), adding({ late: refund(() => 2) })];
  endpoint.reply(call('early', { order: 1 }), call('late', { order: 1 }), 'Done.');
  await createAgent({ model, inputProcessors, hooks: { beforeToolCall } }).generate('Go.');
  expect(resultsSent(endpoint)).toEqual(['1', '2']);
  expect(beforeToolCall.mock.calls.map(([{ toolName }]) => toolName)).toEqual(['early']);
});

test('after a restart an approved call finds only loaded tools, and is told its messages', async () => {
  const { endpoint, model } = claude();
  const tools = { refund: refund(() => 'Refunded.', { requireApproval: true }) };
  const load = vi.fn(() => tools);
  for (const [processor, expected] of [
    [adding(tools), /not found/],
    [loading(load), /Refunded/],
  ]) {
    const config = { model, storage: new InMemoryStore(), memory: {}, inputProcessors: [processor] };
    endpoint.reply(call('refund', { order: 7 }), 'Done.');
    const suspended = await ask(createAgent(config), 'generate', 'Refund it.', { memory: ADA });
    await approve(createAgent(config), 'generate', suspended);
    expect(resultsSent(endpoint)[0]).toMatch(expected);
  }
  const [first, resumed] = load.mock.calls.map(([{ runMessages }]) => runMessages);
  expect(first).toBeUndefined();
  expect(resumed.at(-1)).toMatchObject({ role: 'assistant', threadId: 't1', resourceId: 'ada' });
});

test('the thread is not yet in the request context when tools are loaded', async () => {
  const { endpoint, model } = claude();
  const storage = new InMemoryStore();
  const threads = await storage.getStore('memory');
  const loaded = Promise.withResolvers();
  vi.spyOn(threads, 'getThreadById').mockImplementationOnce(() => loaded.promise.then(() => null));
  const load = ({ requestContext }) => loaded.resolve(requestContext.has('MastraMemory'));
  endpoint.reply('Hello.');
  await createAgent({ model, storage, memory: {}, inputProcessors: [loading(load)] }).generate('Hi', { memory: ADA });
  expect(await loaded.promise).toBe(false);
});

test('each step of a call gets the agent, the ids and one state object, with or without Memory', async () => {
  for (const memory of [{}, undefined]) {
    const { endpoint, model } = claude();
    const steps = [];
    const spy = { id: 'spy', processInputStep: (args) => void steps.push(args) };
    const agent = createAgent({ model, memory, tools: { refund: refund(() => 1) }, inputProcessors: [spy] });
    endpoint.reply(call('refund', { order: 1 }), 'Done.', 'Again.');
    await agent.generate('Go.', { memory: ADA });
    await agent.generate('Go.', { memory: ADA });
    expect(steps[0].agent).toBe(agent);
    expect(steps[0].messageList.memoryInfo).toEqual({ threadId: 't1', resourceId: 'ada' });
    expect(steps[1].state).toBe(steps[0].state);
    expect(steps[2].state).not.toBe(steps[0].state);
  }
});

test('a router model that is wrapped as AI SDK middleware loses its apiProviderId', async () => {
  const { endpoint } = claude();
  routeTo(endpoint);
  const seen = [];
  const spy = { id: 'spy', processLLMRequest: ({ apiProviderId }) => void seen.push(apiProviderId) };
  const wrapping = {
    id: 'wrapping',
    processInputStep: ({ model }) => ({ model: wrapLanguageModel({ model, middleware: {} }) }),
  };
  endpoint.reply('One.', 'Two.');
  vi.stubGlobal('AI_SDK_LOG_WARNINGS', false);
  await createAgent({ model: 'anthropic/claude-opus-5-5', inputProcessors: [spy] }).generate('Hi');
  await createAgent({ model: 'anthropic/claude-opus-5-5', inputProcessors: [wrapping, spy] }).generate('Hi');
  expect(seen).toEqual(['anthropic.messages', 'anthropic']);
  expect(new ModelRouterLanguageModel('anthropic/claude-opus-5-5').specificationVersion).toBe('v2');
});

test('Mastra sets no cache mark, and slides a window of ten messages', async () => {
  const { endpoint, model } = claude('claude-opus-5-5', { replies: () => 'Noted.' });
  const agent = createAgent({ model, memory: {} });
  for (let turn = 0; turn < 8; turn++) await agent.generate(`Turn ${turn}`, { memory: ADA });
  const { body } = endpoint.requests.at(-1);
  expect(body.messages).toHaveLength(11);
  expect(JSON.stringify(body)).not.toContain('cache_control');
});

test("a call's approval policy is in the request context before the first step", async () => {
  const { endpoint, model } = claude();
  const requireToolApproval = () => false;
  let seen;
  const processInputStep = ({ requestContext }) => void (seen ??= Object.fromEntries(requestContext.entries()));
  endpoint.reply('Done.');
  await createAgent({ model, inputProcessors: [{ id: 'reading', processInputStep }] }).generate('Hi', {
    requireToolApproval,
  });
  expect(seen).toMatchObject({
    __mastra_requireToolApproval: requireToolApproval,
    __mastra_requireToolApprovalFallback: true,
  });
});
