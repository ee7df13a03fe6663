import { createAgentUIStream, readUIMessageStream, ToolLoopAgent, tool, toolSearch } from 'ai';
import { toolset } from 'capstan';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { POLICY, repaid } from '../engine/support.ts';
import { claude, expectStable, hosts, testCaps } from '../support/hosts.ts';

const plain = (extra) => tool({ inputSchema: z.object({}), execute: () => 'done', ...extra });
const call = (name, input = {}) => ({ reasoning: `Call ${name}.`, calls: [{ name, input }] });
const replies = ({ index }) => ({ reasoning: `Thought ${index}.`, text: `Reply ${index}.` });

describe.each(['claude-opus-5-5', 'claude-sonnet-4-6'])('%s', (modelId) => {
  function setUp(list, options) {
    const { endpoint, model } = claude(modelId, { replies });
    const caps = testCaps(list);
    return { endpoint, caps, chat: hosts[0].chat({ caps, model, endpoint, instructions: POLICY, ...options }) };
  }

  test('a tool that the AI SDK’s own search finds costs no rebuild', async () => {
    const { endpoint, chat } = setUp([], { tools: { find: toolSearch(), weather: plain({ deferLoading: true }) } });
    endpoint.reply(call('find', { query: 'weather' }));
    await chat.say('one');
    expect(endpoint.requests[1].text).toMatch(/"name":"weather"/);
    expect(repaid(endpoint)).toEqual([0, 0]);
  });

  test('nor does a description that a function changes', async () => {
    let day = 'Monday';
    const { endpoint, chat } = setUp([], { tools: { book: plain({ description: () => `Books for ${day}.` }) } });
    await chat.say('one');
    day = 'Tuesday';
    await chat.say('two');
    expect(endpoint.requests[1].text).toContain('Tuesday');
    expect(repaid(endpoint)).toEqual([0, 0]);
  });

  test('nor do tools that a function makes anew on each step, or a turn with none active', async () => {
    const source = { id: 'source', tools: () => ({ look: plain() }) };
    const { endpoint, chat } = setUp([source, toolset({ id: 'crm', tools: { crm: plain() }, defer: true })]);
    endpoint.reply(call('look'));
    await chat.say('one');
    await chat.say('two', { activeTools: [] });
    await chat.say('three');
    expect(repaid(endpoint)).toEqual([0, 0, 0, 0]);
  });

  test('a turn that may call no tool is answered after a deferred tool was found', async () => {
    const crm = toolset({ id: 'crm', tools: { crm: plain() }, defer: true });
    const { endpoint, chat } = setUp([crm], { allow: [2, 3] });
    endpoint.reply(call('search_tools', { query: 'crm' }));
    await chat.say('one');
    await chat.say('two', { toolChoice: 'none' });
    await chat.say('three');
    expect(endpoint.requests).toHaveLength(4);
  });
});

test.each([undefined, 'Too dear.'])('a denial comes back from a UI as it was sent (reason: %s)', async (reason) => {
  const { endpoint, model } = claude('claude-opus-5-5', { replies });
  expectStable(endpoint);
  const caps = testCaps();
  const tools = { pay: plain({ needsApproval: true }) };
  const agent = new ToolLoopAgent(caps.agent({ model, tools, instructions: POLICY, session: 's1' }));
  const user = (text) => ({ id: text, role: 'user', parts: [{ type: 'text', text }] });
  const answer = async (uiMessages, message) => {
    const stream = await createAgentUIStream({ agent, uiMessages });
    return (await Array.fromAsync(readUIMessageStream({ stream, message }))).at(-1);
  };
  endpoint.reply(call('pay'));
  const asking = await answer([user('one')]);
  const part = asking.parts.find(({ type }) => type === 'tool-pay');
  Object.assign(part, { state: 'approval-responded', approval: { ...part.approval, approved: false, reason } });
  const denied = await answer([user('one'), asking], structuredClone(asking));
  await answer([user('one'), denied, user('two')]);
  expect(endpoint.requests[2].text).toContain('Thought 1.');
  expect(repaid(endpoint)).toEqual([0, 0, 0]);
  expect(caps.reports.filter(({ miss }) => miss)).toEqual([]);
});
