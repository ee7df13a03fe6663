import { createOpenAI } from '@ai-sdk/openai';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { tool } from 'ai';
import { compaction, inMemoryStore } from 'capstan';
import { implicitPrefixEndpoint } from 'capstan/testing';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { claude, hosts, testCaps } from '../support/hosts.ts';
import { adjustable, POLICY } from './support.ts';

afterEach(() => vi.useRealTimers());

const words = (name) => `${name} ${'words '.repeat(400)}`;
const look = tool({ inputSchema: z.object({}), execute: () => words('result') });
const fact = { id: 'fact', content: 'Likes tea.', dynamic: true, untrusted: true };
const rule = { id: 'rule', content: 'Be kind.', dynamic: false };

const CAUSES = {
  'part-changed': ['text/rule', ({ text }) => void (text.value = [{ ...rule, content: 'Be firm.' }, fact])],
  'part-erased': ['text/fact', ({ text }) => void (text.value = [rule])],
  'tools-changed': ['(host)/another', () => ({ tools: { look, another: look } })],
  'history-edited': ['messages[4]', ({ chat }) => void (chat.messages[4] = { role: 'user', content: 'Edited.' })],
  'history-slid': ['messages[0]', ({ chat }) => void chat.messages.splice(0, 4)],
  'setting-changed': ['effort', () => ({ providerOptions: { anthropic: { effort: 'low' } } })],
  expired: ['anthropic.messages/claude-sonnet-4-6', () => void vi.advanceTimersByTime(301_000)],
  compaction: [
    'tidy',
    ({ tidy, toolCallId }) => void (tidy.value = [{ type: 'result', toolCallId, text: 'Gone.', urgency: 'now' }]),
  ],
  overflow: [
    'tidy',
    ({ tidy, toolCallId, endpoint }) => {
      tidy.value = [{ type: 'result', toolCallId, text: 'Gone.', urgency: 'when-free' }];
      endpoint.reply({ error: { status: 400, message: 'prompt is too long: 9000 tokens > 8000 maximum' } });
    },
  ],
};

describe.each(hosts)('$name', (host) => {
  async function warmUp(modelId = 'claude-sonnet-4-6', endpointOptions = {}) {
    vi.useFakeTimers({ toFake: ['Date'] });
    const { endpoint, model } = claude(modelId, endpointOptions);
    const [text, tidy] = [adjustable('text', [rule, fact]), adjustable('tidy', [], 'edits')];
    const caps = testCaps([text, tidy]);
    const chat = host.chat({ caps, model, tools: { look }, instructions: POLICY });
    endpoint.reply({ calls: [{ name: 'look', input: {} }] });
    const [{ toolCallId }] = (await chat.say(words('one'))).toolCalls;
    for (const name of ['two', 'three', 'four']) await chat.say(words(name));
    return { endpoint, caps, chat, text, tidy, toolCallId };
  }

  test('a report has the endpoint’s own figures, by owner, and no text', async () => {
    const { endpoint, caps } = await warmUp();
    const [report, { usage, cost }] = [caps.reports.at(-1), endpoint.requests.at(-1)];
    expect(caps.reports).toHaveLength(endpoint.requests.length);
    expect(report).toMatchObject({
      agent: 'agent',
      session: 's1',
      user: 'u1',
      kind: 'step',
      route: 'anthropic',
      expected: usage.read,
    });
    expect(report.usage).toEqual({
      input: usage.input,
      read: usage.read,
      written: usage.written,
      output: usage.output,
    });
    expect(report.cost).toBe(Math.round(cost));
    expect(Object.keys(report.owners).sort()).toEqual(['(capstan)', '(history)', '(host)', 'text']);
    expect(Math.abs(Object.values(report.owners).reduce((sum, tokens) => sum + tokens) - usage.input)).toBeLessThan(3);
    expect(JSON.stringify(caps.reports)).not.toMatch(/words|tea|kind\./);
  });

  test.each(Object.keys(CAUSES))('%s is named, and the endpoint’s bill agrees', async (cause) => {
    const world = await warmUp();
    const { chat, caps, endpoint } = world;
    const [owner, change] = CAUSES[cause];
    const overrides = change(world);
    await chat.say('five', overrides);
    const [{ miss }, { repaid }] = [caps.reports.at(-1), endpoint.requests.at(-1)];
    expect(miss).toMatchObject({ cause, owner });
    expect(repaid).toBeGreaterThan(1000);
    expect(Math.abs(miss.tokens - repaid)).toBeLessThan(0.03 * repaid + 30);
    await chat.say('six', overrides);
    expect([caps.reports.at(-1).miss, endpoint.requests.at(-1).repaid]).toEqual([undefined, 0]);
  });

  test('a fallback is named, and coming back is no miss', async () => {
    const { chat, caps, endpoint } = await warmUp();
    const other = claude('claude-opus-5');
    await chat.say('five', { model: other.model });
    expect(caps.reports.at(-1).miss).toMatchObject({ cause: 'fallback', owner: 'anthropic.messages/claude-opus-5' });
    expect(other.endpoint.requests[0].usage.read).toBe(0);
    expect(caps.reports.at(-1).miss.tokens / endpoint.requests.at(-1).usage.input).toBeCloseTo(1, 1);
    await chat.say('six');
    expect([caps.reports.at(-1).miss, endpoint.requests.at(-1).repaid]).toEqual([undefined, 0]);
  });

  test('a fallback to another provider keeps the epoch, though the host hides the first one’s reasoning', async () => {
    const { endpoint, model } = claude(undefined, {
      replies: ({ index }) => ({ reasoning: 'Hm.', text: words(index) }),
    });
    const other = implicitPrefixEndpoint();
    const fallback = createOpenAI({ apiKey: 'test', fetch: other.fetch }).chat('some-model');
    const text = adjustable('text', 'Mode: plan.');
    const caps = testCaps([text]);
    const chat = host.chat({ caps, model, endpoint, instructions: POLICY });
    await chat.say('one');
    text.value = 'Mode: build.';
    await chat.say('two');
    await chat.say('three', { model: fallback });
    await chat.say('four');
    expect(other.requests[0].text).toMatch(/Mode: plan.*two.*Mode: build.*three/s);
    expect(caps.reports.map(({ miss }) => miss?.cause)).toEqual([undefined, undefined, 'fallback', undefined]);
  });

  test('a host that drops reasoning it had sent is named, and nothing is refused', async () => {
    const { endpoint, model } = claude(undefined, {
      replies: ({ index }) => ({ reasoning: 'Hm.', text: words(index) }),
    });
    const caps = testCaps([]);
    const chat = host.chat({ caps, model, endpoint, instructions: POLICY, allow: [4] });
    for (const name of ['one', 'two', 'three', 'four']) await chat.say(name);
    chat.messages[3] = { role: 'assistant', content: words(1) };
    await chat.say('five');
    expect(caps.reports[4].miss).toMatchObject({ cause: 'history-edited', owner: 'messages[3]' });
  });

  test('a refused carrier is named', async () => {
    const { chat, caps, text, endpoint } = await warmUp('claude-opus-5-5', { refuse: ['system-messages'] });
    text.value = [rule, fact, 'Mode: plan.'];
    await chat.say('five');
    expect(caps.reports.at(-1).miss).toMatchObject({ cause: 'refused', owner: 'systemUpdates' });
    expect(caps.reports.at(-1).miss.tokens / endpoint.requests.at(-1).repaid).toBeCloseTo(1, 1);
  });

  test('a cache that the provider dropped by itself is honestly unexplained', async () => {
    const { chat, caps, endpoint } = await warmUp();
    const sent = endpoint.requests.at(-1).usage.input;
    await chat.say('five', { model: claude('claude-sonnet-4-6').model });
    expect(caps.reports.at(-1)).toMatchObject({ expected: sent, miss: { cause: 'unexplained', tokens: sent } });
  });

  test.each([
    ['no usage', (body) => delete body.usage],
    ['nothing of its cache', (body) => delete body.usage?.prompt_tokens_details],
  ])('a provider that reports %s is not a miss', async (_, strip) => {
    const endpoint = implicitPrefixEndpoint();
    const fetch = async (...request) => {
      const response = await endpoint.fetch(...request);
      const text = (await response.text()).replace(/\{.*\}/g, (json) => {
        const body = JSON.parse(json);
        strip(body);
        return JSON.stringify(body);
      });
      return new Response(text, { headers: { 'content-type': response.headers.get('content-type') } });
    };
    const model = createOpenAICompatible({ name: 'local', baseURL: 'http://localhost/v1', fetch, includeUsage: true })(
      'qwen',
    );
    const caps = testCaps([compaction()]);
    const chat = host.chat({ caps, model, endpoint, instructions: POLICY });
    for (const name of ['one', 'two', 'three']) await chat.say(words(name));
    expect(caps.reports.map(({ miss }) => miss)).toEqual([undefined, undefined, undefined]);
  });

  test('a session’s reports are stored', async () => {
    const store = inMemoryStore();
    const caps = testCaps([], { store });
    await host.chat({ caps, ...claude() }).say('one');
    const { rows } = await store.read({ agent: 'agent', user: 'u1', session: 's1', space: 'reports' });
    expect(rows.map(({ value }) => JSON.parse(value))).toEqual(caps.reports);
  });
});
