import { createOpenAI } from '@ai-sdk/openai';
import { assertAppendOnly, openaiEndpoint } from 'capstan/testing';
import { describe, expect, test } from 'vitest';
import { assistant, aTool, post, sender, system, tokens, toolTurn, useClock, user } from './support.ts';

const wait = useClock();
const mark = { openai: { promptCacheBreakpoint: { mode: 'explicit' } } };
const settings = (openai) => ({ providerOptions: { openai } });
const explicit = settings({ promptCacheOptions: { mode: 'explicit' } });
const opening = user(tokens(2000));

function setUp(id = 'gpt-5.6', api = 'responses', options = {}) {
  const endpoint = openaiEndpoint(options);
  return { endpoint, send: sender(endpoint, createOpenAI({ apiKey: 'x', fetch: endpoint.fetch })[api](id)) };
}

// `split` is [read, written, uncached].
describe.each(['responses', 'chat'])('GPT-5.6 on %s', (api) => {
  test('the automatic point writes the newest user message, from 1,024 tokens', async () => {
    const { send } = setUp('gpt-5.6', api);
    expect((await send([user(tokens(1023))])).split).toEqual([0, 0, 1023]);
    expect(await send([opening])).toMatchObject({ split: [0, 2000, 0], cost: 2500 });
    expect((await send([opening, ...toolTurn(['a', 'b']), system('Late')])).split).toEqual([2000, 6, 1]);
  });

  test('a shared prefix is read only if it was written', async () => {
    for (const [options, read] of [
      [undefined, 0],
      [mark, 2000],
    ]) {
      const { send } = setUp('gpt-5.6', api);
      await send([system(tokens(2000), options), user('one')]);
      expect((await send([system(tokens(2000)), user('two')])).usage.read).toBe(read);
    }
  });

  test('looks back 20 eligible messages', async () => {
    for (const [added, read] of [
      [20, 2000],
      [21, 0],
    ]) {
      const { send } = setUp('gpt-5.6', api);
      await send([opening]);
      expect((await send([opening, ...Array(added).fill(user('More'))])).usage.read).toBe(read);
    }
  });

  test('in explicit mode an old mark has to stay', async () => {
    const { send } = setUp('gpt-5.6', api);
    expect((await send([opening], explicit)).split).toEqual([0, 0, 2000]);
    await send([user(tokens(2000), mark)], explicit);
    expect((await send([opening, user('Moved', mark)], explicit)).split).toEqual([0, 2002, 0]);
    expect((await send([user(tokens(2000), mark), user('Kept', mark)], explicit)).split).toEqual([2000, 1, 0]);
  });

  test('an entry lasts 30 minutes from its last read', async () => {
    const { send } = setUp('gpt-5.6', api);
    const reads = [];
    for (const minutes of [0, 29, 29, 30]) {
      wait(minutes);
      reads.push((await send([opening])).usage.read);
    }
    expect(reads).toEqual([0, 2000, 2000, 0]);
  });

  test.each([{ promptCacheKey: 'other' }, { reasoningEffort: 'high' }, { textVerbosity: 'low' }])(
    '%j is in the key',
    async (change) => {
      const { send } = setUp('gpt-5.6', api);
      await send([opening]);
      expect(await send([opening], settings(change))).toMatchObject({ split: [0, 2000, 0], repaid: 2000 });
    },
  );

  test('a trailing reminder is one-off, and an unmarked user turn is not', async () => {
    const { endpoint, send } = setUp('gpt-5.6', api);
    const prompt = system(tokens(2000), mark);
    await send([prompt, user('Hi'), user('<reminder>Soon</reminder>')]);
    await send([prompt, user('Hi'), assistant('Yes'), user('More')]);
    assertAppendOnly(endpoint.requests);
    await send([prompt, user('Hi'), assistant('Yes'), user('Edited')]);
    expect(() => assertAppendOnly(endpoint.requests)).toThrow('requests[2] does not start with requests[1]');
  });

  test('refuses bad names, a result with no call, and a breakpoint on an earlier model', async () => {
    const { send } = setUp('gpt-5.6', api);
    expect((await send([opening], { tools: { 'a.b': aTool() } })).refusal).toContain('does not match pattern');
    expect((await send([opening], { tools: { ['a'.repeat(65)]: aTool() } })).refusal).toContain('string too long');
    expect((await send([opening, toolTurn(['a'])[1]])).refusal).toMatch(/No tool call found|must be a response/);
    const earlier = setUp('my-deployment', api, { breakpoints: false });
    expect((await earlier.send([user('Hi', mark)])).refusal).toBe(
      'prompt_cache_breakpoint is not supported on this model',
    );
  });
});

describe('Responses', () => {
  test('upgrading to 12 hours is a full write at 2.5', async () => {
    const { send } = setUp();
    const long = settings({ promptCacheOptions: { ttl: '12h' } });
    await send([opening]);
    expect(await send([opening], long)).toMatchObject({ split: [0, 2000, 0], cost: 5000 });
    wait(11 * 60);
    expect(await send([opening], long)).toMatchObject({ split: [2000, 0, 0], cost: 200 });
    wait(60);
    expect((await send([opening])).usage.read).toBe(0);
  });

  test('additional tools, an allow-list and a configuration update keep the prefix', async () => {
    const { endpoint, send } = setUp('gpt-6-sol');
    const { usage } = await send([opening], { tools: { look: aTool(), other: aTool() } });
    // The SDK sends an additional tool only if the request declares it too.
    const tools = { look: aTool(), other: aTool(), late: aTool(settings({ deferLoading: true })) };
    const late = { type: 'function', name: 'late', parameters: { type: 'object' } };
    const messages = [opening, system('', { openai: { additionalTools: [late], reasoningEffortUpdate: 'low' } })];
    expect(await send(messages, { tools })).toMatchObject({
      toolNames: ['look', 'other', 'late'],
      usage: { read: usage.input },
    });
    const limited = await send(messages, { tools, ...settings({ allowedTools: { toolNames: ['other', 'late'] } }) });
    // It leaves deferred tools off the allow-list.
    expect(limited).toMatchObject({ toolNames: ['other'], usage: { read: usage.input } });
    expect(limited.blocks.slice(-2).map(({ type }) => type)).toEqual(['configuration_update', 'additional_tools']);
    assertAppendOnly(endpoint.requests);
  });

  test('history is the same by reference, in full and behind a response id', async () => {
    const { endpoint, send } = setUp();
    endpoint.reply({ reasoning: tokens(5), text: tokens(10) });
    const { reply, result } = await send([opening]);
    const messages = [opening, ...reply, user('More')];
    const byReference = await send(messages);
    expect(byReference.body.input[2].type).toBe('item_reference');
    expect(byReference.split).toEqual([2000, 16, 0]);
    expect((await send(messages, settings({ store: false }))).split).toEqual([2016, 0, 0]);
    const previousResponseId = result.finalStep.providerMetadata.openai.responseId;
    expect((await send([user('More')], settings({ previousResponseId }))).split).toEqual([2016, 0, 0]);
    expect((await setUp().send(messages)).refusal).toMatch(/Item with id 'rs_\d+' not found/);
  });

  test.each([
    [
      'configuration_update is not supported',
      { input: [{ type: 'configuration_update', reasoning: { effort: 'low' } }] },
    ],
    ['No tool output found', { input: [{ type: 'function_call', call_id: 'a', name: 'look', arguments: '{}' }] }],
    ["Invalid value: '12h'", { messages: [{ role: 'user', content: 'Hi' }], prompt_cache_options: { ttl: '12h' } }],
  ])('refuses: %s', async (message, body) => {
    expect((await post(openaiEndpoint(), 'http://openai.test', { model: 'gpt-5.6', ...body })).refusal).toContain(
      message,
    );
  });
});

test.each([
  ['gpt-5.4', 1000, 0],
  ['gpt-5.4', 3000, 2944],
  ['gpt-5.5', 3000, 2048],
])('%s reads %i shared tokens as %i, and charges nothing to write', async (id, shared, read) => {
  const { send } = setUp(id);
  expect((await send([system(tokens(shared)), user('one')])).cost).toBe(shared + 1);
  expect((await send([system(tokens(shared)), user('two')])).usage.read).toBe(read);
});
