import { jsonSchema, tool } from 'ai';
import { defineCapability, toolset } from 'capstan';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { hosts, testCaps } from '../support/hosts.ts';
import { connect, everyPackage } from './providers.ts';

const instructions = 'Follow the rules of the house. '.repeat(600);
const lookup = tool({ inputSchema: z.object({}), execute: () => 'A line of the result. '.repeat(20) });
const calls = (count: number) => ({ calls: Array.from({ length: count }, () => ({ name: 'lookup', input: {} })) });
const marksOf = ({ blocks }) => blocks.filter(({ marked }) => marked);

const marked = [
  ['Anthropic', 'claude-opus-5-5'],
  ['Bedrock InvokeModel', 'us.anthropic.claude-opus-5-5'],
  ['Bedrock Converse', 'us.anthropic.claude-opus-5-5'],
  ['OpenRouter', 'anthropic/claude-opus-5.5'],
  ['OpenAI Responses', 'gpt-5.6'],
  ['OpenAI Chat', 'gpt-5.6'],
  ['Azure Responses', 'gpt-5.6'],
];

// Each chat checks, when its test ends, that nothing was refused and that each request extends the last.
describe.each(hosts)('$name', (host) => {
  function start(provider, modelId, list = [], { cache, ...options } = {}) {
    const { endpoint, model } = connect(provider, modelId);
    const caps = testCaps(list, { cache });
    return { endpoint, chat: host.chat({ caps, model, endpoint, instructions, tools: { lookup }, ...options }) };
  }

  describe.each(marked)('marks on %s', (provider, modelId) => {
    test('keep advancing for 50 steps', async () => {
      const { endpoint, chat } = start(provider, modelId, [], { maxSteps: 51 });
      endpoint.reply(...Array.from({ length: 50 }, () => calls(1)), 'Done.');
      await chat.say('Go');
      expect(endpoint.bill()).toMatchObject({ requests: 51, repaid: 0, uncached: 0 });
    });

    // 11 passes the look-back where each block counts. Where a run counts as one, nothing can.
    test.each([9, 10, 11, 30])('survive a turn of %i calls', async (width) => {
      const { endpoint, chat } = start(provider, modelId);
      endpoint.reply(calls(1), calls(width), 'Done.');
      await chat.say('Go');
      expect(endpoint.bill()).toMatchObject({ requests: 3, repaid: 0, uncached: 0 });
    });

    test('stand before a reminder that changes on every turn', async () => {
      let turn = 0;
      const { endpoint, chat } = start(provider, modelId, [
        defineCapability({ id: 'goal', reminders: () => `Turn ${turn}.` }),
      ]);
      for (; turn < 5; turn++) await chat.say('And then? '.repeat(50));
      expect(endpoint.requests.at(-1).text).toContain('Turn 4.');
      expect(endpoint.bill().repaid).toBe(0);
    });

    test("let a second session read the static prefix, whatever the first one's own text", async () => {
      const who = defineCapability({ id: 'who', instructions: ({ user }) => `You talk to ${user}.` });
      const { endpoint, chat } = start(provider, modelId, [who], { branches: true });
      await chat.say('Hi');
      chat.messages = [];
      await chat.say('Hi', { session: 's2', user: 'u2' });
      expect(endpoint.requests[1].usage.read).toBeGreaterThanOrEqual(instructions.length / 4);
    });

    test('write nothing but the prefix when told so', async () => {
      const { endpoint, chat } = start(provider, modelId, [], { cache: { scope: 'prefix' } });
      await chat.say('word '.repeat(800));
      expect(endpoint.requests[0].usage.written).toBeGreaterThanOrEqual(instructions.length / 4);
      expect(endpoint.requests[0].usage.uncached).toBeGreaterThanOrEqual(1000);
    });
  });

  test.each([
    ['Anthropic', 'claude-opus-5-5', '1h'],
    ['Bedrock Converse', 'us.anthropic.claude-opus-5-5', '1h'],
    ['Bedrock Converse', 'us.anthropic.claude-sonnet-4-20250514-v1:0', undefined],
    ['OpenRouter', 'anthropic/claude-opus-5.5', '1h'],
    ['OpenAI Responses', 'gpt-5.6', '12h'],
    ['OpenAI Chat', 'gpt-5.6', undefined],
  ])('a long lifetime for the prefix on %s, %s is sent as %s', async (provider, modelId, ttl) => {
    const { endpoint, chat } = start(provider, modelId, [], { cache: { ttl: { prefix: '24h', conversation: '5m' } } });
    await chat.say('Hi');
    expect(marksOf(endpoint.requests[0]).map((mark) => mark.ttl)).toEqual([ttl, undefined, undefined]);
  });

  test.each([
    ['OpenRouter', 'anthropic/claude-opus-5.5'],
    ['Anthropic', 'claude-opus-5-5'],
  ])("the caller's mark on three results counts once on %s, and is not lost", async (provider, modelId) => {
    const providerOptions = { anthropic: { cacheControl: { type: 'ephemeral' } } };
    const ids = ['a', 'b', 'c'].map((toolCallId) => ({ toolCallId, toolName: 'lookup' }));
    const output = { type: 'text', value: 'Found.' };
    const messages = [
      { role: 'user', content: [{ type: 'text', text: 'Go', providerOptions }] },
      { role: 'assistant', content: ids.map((id) => ({ type: 'tool-call', ...id, input: {} })) },
      { role: 'tool', content: ids.map((id) => ({ type: 'tool-result', ...id, output })), providerOptions },
      { role: 'assistant', content: 'Three found.' },
    ];
    const { endpoint, chat } = start(provider, modelId, [], { messages });
    await chat.say('And now?');
    const marks = marksOf(endpoint.requests[0]);
    expect(marks).toHaveLength(4);
    expect(marks.map(({ text }) => text)).toEqual(expect.arrayContaining(['Go', 'And now?']));
  });

  test("the caller's automatic mark takes one of Claude's four", async () => {
    const providerOptions = { anthropic: { cacheControl: { type: 'ephemeral' } } };
    const { endpoint, chat } = start('Anthropic', 'claude-opus-5-5', [], { providerOptions });
    endpoint.reply(calls(1), calls(30), 'Done.');
    await chat.say('Go');
    expect(endpoint.bill()).toMatchObject({ requests: 3, repaid: 0 });
  });

  describe('a cache point on Converse', () => {
    test('never follows reasoning', async () => {
      const { endpoint, chat } = start('Bedrock Converse', 'us.anthropic.claude-opus-5');
      endpoint.reply({ reasoning: 'Hm.', text: 'Let me think.' });
      await chat.say('Think.');
      // A side question marks the last reply, which here ends in reasoning.
      chat.messages.at(-1).content.reverse();
      await chat.say('Still there?', { transient: true });
      expect(endpoint.requests[1].blocks.slice(-3)).toMatchObject([
        { text: 'Let me think.', marked: true },
        { text: 'Hm.', marked: false },
        { text: 'Still there?', marked: false },
      ]);
    });

    test.each([
      ['text/markdown', 'text', '# Notes'],
      ['application/pdf', 'document', '%PDF-1.7'],
    ])('after a %s file stands on the %s', async (mediaType, type, text) => {
      const { endpoint, chat } = start('Bedrock Converse', 'us.anthropic.claude-opus-5-5');
      await chat.say([
        { type: 'text', text: 'Read this.' },
        { type: 'file', mediaType, filename: 'notes', data: Buffer.from(text) },
      ]);
      expect(marksOf(endpoint.requests[0]).at(-1)).toMatchObject({ role: 'user', type });
    });

    test.each([
      ['us.amazon.nova-pro-v1:0', ['system', 'system', 'messages']],
      ['us.anthropic.claude-3-haiku-20240307-v1:0', []],
      ['meta.llama4-maverick-17b-instruct-v1:0', []],
    ])('on %s stands in %j', async (modelId, tiers) => {
      const { endpoint, chat } = start('Bedrock Converse', modelId);
      endpoint.reply(calls(1), 'Done.');
      await chat.say('Go');
      expect(marksOf(endpoint.requests[1]).map(({ tier }) => tier)).toEqual(tiers);
    });
  });

  test('a GPT-5.6 that Azure knows by another name stays warm under changing reminders', async () => {
    let turn = 0;
    const { endpoint, model } = connect('Azure Responses', 'prod-eu', { breakpoints: true });
    const caps = testCaps([defineCapability({ id: 'goal', reminders: () => `Turn ${turn}.` })]);
    const chat = host.chat({ caps, model, endpoint, instructions });
    for (; turn < 5; turn++) await chat.say('And then? '.repeat(50));
    expect(endpoint.bill()).toMatchObject({ requests: 5, repaid: 0 });
  });

  test.each(everyPackage)('%s takes a union at the top and an array with no items', async (provider, modelId) => {
    const taking = (schema) => tool({ inputSchema: jsonSchema(schema), execute: () => 'Done.' });
    const branch = (name) => ({ type: 'object', properties: { [name]: { type: 'string' } }, required: [name] });
    const tools = {
      tag: taking({ type: 'object', properties: { tags: { type: 'array' } } }),
      find: taking({ oneOf: [branch('id'), branch('name')] }),
    };
    const { endpoint, chat } = start(provider, modelId, [toolset({ id: 'odd', tools })]);
    endpoint.reply({ calls: [{ name: 'find', input: { id: '7' } }] }, 'Found.');
    expect((await chat.say('Go')).toolResults).toMatchObject([{ toolName: 'find', output: 'Done.' }]);
    expect(endpoint.requests[0].toolNames).toEqual(expect.arrayContaining(['find', 'lookup', 'tag']));
  });
});
