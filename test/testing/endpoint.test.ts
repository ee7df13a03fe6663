import { createAnthropic } from '@ai-sdk/anthropic';
import { streamText } from 'ai';
import { anthropicEndpoint, assertAppendOnly } from 'capstan/testing';
import { expect, test } from 'vitest';
import { assistant, aTool, sender, system, tokens, user } from './support.ts';

const mark = { anthropic: { cacheControl: { type: 'ephemeral' } } };

function setUp(options = {}) {
  const endpoint = anthropicEndpoint(options);
  const provider = createAnthropic({ apiKey: 'x', fetch: endpoint.fetch });
  return { endpoint, provider, send: sender(endpoint, provider('claude-opus-5-5')) };
}

test('replies come from the queue, then from the function', async () => {
  const { endpoint, send } = setUp({ window: 10, replies: async ({ text }) => `Echo ${text}` });
  endpoint.reply('Queued', () => () => ({ text: 'Nested', stopReason: 'max_tokens' }));
  await send([user(tokens(11))]);
  expect((await send([user('a')])).result.text).toBe('Queued');
  expect((await send([user('b')])).result).toMatchObject({ text: 'Nested', finishReason: 'length' });
  expect((await send([user('c')])).result.text).toBe('Echo c');
});

test('default replies differ, and call ids differ across endpoints', async () => {
  const { send } = setUp();
  expect((await send([user('Hi')])).answer.text).toBe('Reply 1 from claude-opus-5-5.');
  expect((await send([user('Hi')])).answer.text).toBe('Reply 2 from claude-opus-5-5.');
  const call = () =>
    setUp({ replies: () => ({ calls: [{ name: 'look', input: {} }] }) }).send([user('Hi')], {
      tools: { look: aTool() },
    });
  expect((await call()).answer.calls[0].id).not.toBe((await call()).answer.calls[0].id);
});

test('the bill adds up, at the given prices and token counts', async () => {
  const { endpoint, send } = setUp({
    prices: { read: 0.05, output: 5 },
    countTokens: (text) => text.length,
    replies: () => 'Yes',
  });
  for (const _ of [1, 2]) await send([system(tokens(250), mark), user('Hi')]);
  expect(endpoint.bill()).toEqual({
    requests: 2,
    refusals: 0,
    input: 2004,
    read: 1000,
    written: 1000,
    uncached: 4,
    output: 6,
    cost: 1334,
    repaid: 0,
  });
});

test('each model has its own cache', async () => {
  const { endpoint, provider, send } = setUp();
  await send([user(tokens(1000), mark)]);
  const other = await sender(endpoint, provider('claude-sonnet-5-5'))([user(tokens(1000), mark)]);
  expect(other).toMatchObject({ split: [0, 1000, 0], repaid: 0 });
});

test('repaid counts old text behind a change, but not new text that repeats it', async () => {
  const { send } = setUp();
  const history = [user(tokens(100)), assistant(tokens(10))];
  await send([system(tokens(1000)), ...history, user('Yes', mark)]);
  const again = [...history, user('Yes'), assistant(tokens(10)), user('Yes', mark)];
  expect((await send([system(tokens(1000)), ...again])).repaid).toBe(0);
  expect((await send([system(tokens(1000, 'b')), ...again])).repaid).toBe(122);
});

test('repaid counts unmarked history, but not a repeated reminder', async () => {
  const { send } = setUp();
  const messages = [system(tokens(1000), mark), user(tokens(100)), assistant(tokens(10)), user(tokens(5))];
  await send(messages);
  expect((await send(messages)).repaid).toBe(110);
});

test('simultaneous requests each pay to write', async () => {
  const { promise, resolve } = Promise.withResolvers();
  const { endpoint, send } = setUp();
  endpoint.reply(
    () => promise,
    () => {
      resolve('First');
      return 'Second';
    },
  );
  await Promise.all([1, 2].map(() => send([user(tokens(1000), mark)])));
  expect(endpoint.bill()).toMatchObject({ read: 0, written: 2000 });
});

test('an abort before the answer writes nothing', async () => {
  const { endpoint, send } = setUp();
  const controller = new AbortController();
  endpoint.reply(() => new Promise(() => controller.abort()));
  await expect(send([user(tokens(1000), mark)], { abortSignal: controller.signal })).rejects.toMatchObject({
    name: 'AbortError',
  });
  expect(endpoint.requests[0].error).toMatch(/aborted/);
  expect((await send([user(tokens(1000), mark)])).split).toEqual([0, 1000, 0]);
});

test('an abort ends the response stream', async () => {
  const controller = new AbortController();
  const body = JSON.stringify({ model: 'claude-opus-5-5', stream: true, messages: [{ role: 'user', content: 'Hi' }] });
  const response = await anthropicEndpoint().fetch(
    new Request('http://claude.test', { method: 'POST', body, signal: controller.signal }),
  );
  controller.abort();
  await expect(response.text()).rejects.toMatchObject({ name: 'AbortError' });
});

test('a scripted body replaces the error', async () => {
  const { endpoint, provider } = setUp();
  endpoint.reply({ error: { status: 413, message: 'Too large', body: '<html>' } });
  const errors = [];
  await streamText({
    model: provider('claude-opus-5-5'),
    prompt: 'Hi',
    onError: ({ error }) => void errors.push(error),
  }).consumeStream();
  expect(errors).toMatchObject([{ statusCode: 413, responseBody: '<html>' }]);
});

test("keep: 'usage' shows the prompt to the reply only, and the assertion says so", async () => {
  const { endpoint, send } = setUp({ keep: 'usage', replies: ({ text }) => `${text.length}` });
  await send([user(tokens(1000), mark)]);
  expect(await send([user(tokens(1000), mark)])).toMatchObject({
    blocks: [],
    text: '',
    split: [1000, 0, 0],
    answer: { text: '4000' },
  });
  expect(endpoint.requests[0].body).toEqual({});
  for (const branches of [false, true])
    expect(() => assertAppendOnly(endpoint.requests, { branches })).toThrow("keep: 'usage'");
});

test.each([
  [{ window: 0 }, 'window'],
  [{ keep: 'none' }, 'keep'],
  [{ replies: ['Hi'] }, 'endpoint.reply'],
  [{ prices: { reads: 1 } }, 'reads'],
])('%j fails at construction', (options, message) => {
  expect(() => anthropicEndpoint(options)).toThrow(message);
});
