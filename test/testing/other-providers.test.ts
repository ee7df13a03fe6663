import { createAmazonBedrock } from '@ai-sdk/amazon-bedrock';
import { createDeepSeek } from '@ai-sdk/deepseek';
import { createGoogle } from '@ai-sdk/google';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { createOpenRouter } from '@openrouter/ai-sdk-provider';
import { jsonSchema } from 'ai';
import {
  converseEndpoint,
  deepseekEndpoint,
  geminiEndpoint,
  implicitPrefixEndpoint,
  openrouterEndpoint,
} from 'capstan/testing';
import { describe, expect, test } from 'vitest';
import { assistant, aTool, post, sender, system, tokens, toolTurn, useClock, user } from './support.ts';

const wait = useClock();

function connect(endpoint, createProvider, id) {
  const provider = createProvider({
    apiKey: 'x',
    region: 'us-east-1',
    name: 'test',
    baseURL: 'http://provider.test',
    fetch: endpoint.fetch,
  });
  return { endpoint, send: sender(endpoint, provider(id)) };
}

async function expectBoundReasoning({ endpoint, send }) {
  endpoint.reply({ reasoning: 'Hm.', text: 'Yes.' });
  const { reply } = await send([system('Old'), user('Hi')]);
  expect((await send([system('Old'), user('Hi'), ...reply, user('More')])).refusal).toBeUndefined();
  expect((await send([system('New'), user('Hi'), ...reply, user('More')])).refusal).toContain('bound to a different');
}

// `split` is [read, written, uncached].
describe('Converse', () => {
  const point = { bedrock: { cachePoint: { type: 'default' } } };
  const setUp = (id = 'us.anthropic.claude-opus-5-5') => connect(converseEndpoint(), createAmazonBedrock, id);

  test('caches up to a cache point', async () => {
    const { send } = setUp();
    const prompt = system(tokens(1000), { bedrock: { cachePoint: { type: 'default', ttl: '1h' } } });
    expect(await send([prompt, user(tokens(100), point)])).toMatchObject({ split: [0, 1100, 0], cost: 2125 });
    expect((await send([prompt, user(tokens(100)), assistant('Yes'), user('More', point)])).split).toEqual([
      1100, 2, 0,
    ]);
  });

  test('binds reasoning', () => expectBoundReasoning(setUp()));

  const reasoning = { type: 'reasoning', text: 'Hm', providerOptions: { bedrock: { signature: 's' } } };
  const file = (mediaType) => ({
    role: 'user',
    content: [{ type: 'file', mediaType, data: 'aGk=' }],
    providerOptions: point,
  });
  test.each([
    ['Found 5.', Array(5).fill(user('Hi', point))],
    ['messages.0.content.1.type: Field required', [file('text/markdown')]],
    [
      'Cache point cannot be inserted after reasoning block.',
      [user('Hi'), { ...assistant([{ type: 'text', text: 'Yes' }, reasoning]), providerOptions: point }, user('More')],
    ],
  ])('refuses: %s', async (message, messages) => {
    expect((await setUp().send(messages)).refusal).toContain(message);
  });

  test('takes a cache point after a PDF, and none on a model without caching', async () => {
    expect((await setUp().send([file('application/pdf')])).split).toEqual([0, 1000, 0]);
    expect((await setUp('meta.llama4').send([user('Hi', point)])).refusal).toContain('unsupported model');
  });

  test.each([
    [
      'The toolConfig field must be defined',
      { messages: [{ role: 'user', content: [{ toolResult: { toolUseId: 'a', content: [] } }] }] },
    ],
    [
      'extraneous key [cachePoint]',
      {
        messages: [{ role: 'user', content: [{ text: 'Hi' }] }],
        toolConfig: { tools: [{ toolSpec: { name: 'look' } }, point.bedrock] },
      },
    ],
  ])('refuses: %s', async (message, body) => {
    expect((await post(converseEndpoint(), 'http://aws.test/model/amazon.nova-pro/converse', body)).refusal).toContain(
      message,
    );
  });
});

describe('Gemini', () => {
  test.each([
    ['gemini-2.5-flash', 2047, 0],
    ['gemini-2.5-flash', 2048, 2048],
    ['gemini-3.5-flash', 4095, 0],
    ['gemini-3.5-flash', 4096, 4096],
  ])('%s reads %i shared tokens as %i', async (id, shared, read) => {
    const { send } = connect(geminiEndpoint(), createGoogle, id);
    await send([system(tokens(shared)), user('one')]);
    expect((await send([system(tokens(shared)), user('two')])).split).toEqual([read, 0, shared + 1 - read]);
  });

  test('refuses an array without items', async () => {
    const { send } = connect(geminiEndpoint(), createGoogle, 'gemini-3.5-flash');
    const tools = (list) => ({
      tools: { look: aTool({ inputSchema: jsonSchema({ type: 'object', properties: { list } }) }) },
    });
    expect((await send([user('Hi')], tools({ type: 'array' }))).refusal).toContain(
      'properties[list].items: missing field',
    );
    expect((await send([user('Hi')], tools({ type: 'array', items: { type: 'string' } }))).refusal).toBeUndefined();
  });

  test("wants a signature on a replayed call, and takes the SDK's placeholder", async () => {
    const { endpoint, send } = connect(geminiEndpoint(), createGoogle, 'gemini-3.5-flash');
    const { url, body, refusal } = await send([user('Hi'), ...toolTurn(['a'])]);
    expect(refusal).toBeUndefined();
    body.contents[1].parts[0].thoughtSignature = undefined;
    expect((await post(endpoint, url, body)).refusal).toContain('missing a thought_signature');
  });
});

describe('DeepSeek', () => {
  const setUp = () => connect(deepseekEndpoint(), createDeepSeek, 'deepseek-v4-pro');

  test('reads a common prefix only once two requests have parted there', async () => {
    const { send } = setUp();
    const reads = [];
    for (const text of ['B', 'C', 'D']) reads.push((await send([system(tokens(500)), user(text)])).usage.read);
    expect(reads).toEqual([0, 0, 500]);
  });

  test('stores the end of the input and of the output', async () => {
    const { endpoint, send } = setUp();
    endpoint.reply({ reasoning: tokens(20), text: tokens(30) });
    const { reply } = await send([user(tokens(500))]);
    expect((await send([user(tokens(500)), ...reply, user('More')])).split).toEqual([550, 0, 1]);
    expect((await send([user(tokens(500)), assistant('Else'), user('More')])).split).toEqual([500, 0, 2]);
  });
});

describe('implicit prefix', () => {
  const setUp = (options = {}) => connect(implicitPrefixEndpoint(options), createOpenAICompatible, 'qwen');

  test('reads up to the first changed token', async () => {
    const { send } = setUp();
    await send([system(tokens(300) + tokens(100, 'b')), user(tokens(50))]);
    const changed = await send([system(tokens(300) + tokens(100, 'c')), user(tokens(50))]);
    expect(changed).toMatchObject({ split: [300, 0, 150], cost: 180, repaid: 50 });
  });

  test('takes a block size and a lifetime', async () => {
    const { send } = setUp({ step: 16, lifetime: 60_000 });
    await send([user(tokens(100))]);
    expect((await send([user(tokens(100))])).usage.read).toBe(96);
    wait(1);
    expect((await send([user(tokens(100))])).usage.read).toBe(0);
  });

  test('a strict template takes one system message, first', async () => {
    const { send } = setUp({ strictTemplate: true });
    expect((await send([system('One'), user('Hi')])).refusal).toBeUndefined();
    for (const messages of [
      [system('One'), system('Two'), user('Hi')],
      [user('Hi'), system('Late')],
    ]) {
      expect((await send(messages)).refusal).toBe('System message must be at the beginning.');
      expect((await setUp().send(messages)).refusal).toBeUndefined();
    }
  });
});

describe('OpenRouter', () => {
  const mark = { openrouter: { cacheControl: { type: 'ephemeral' } } };
  const setUp = (id = 'anthropic/claude-opus-5.5') => connect(openrouterEndpoint(), createOpenRouter, id);

  test('Claude needs marks, and other models do not', async () => {
    const secondRead = async ({ send }, options) => {
      await send([user(tokens(1000), options)]);
      return (await send([user(tokens(1000)), ...toolTurn(['a'], options)])).split;
    };
    expect(await secondRead(setUp(), undefined)).toEqual([0, 0, 1003]);
    expect(await secondRead(setUp(), mark)).toEqual([1000, 3, 0]);
    expect(await secondRead(setUp('qwen/qwen4'), undefined)).toEqual([1000, 0, 3]);
  });

  test('a mark on a tool message counts once for each result', async () => {
    const [calls, results] = toolTurn(['a', 'b', 'c']);
    const messages = [system('Rules', mark), user('Hi', mark), calls, { ...results, providerOptions: mark }];
    expect((await setUp().send(messages)).refusal).toBe(
      'A maximum of 4 blocks with cache_control may be provided. Found 5.',
    );
  });

  test("binds Claude's reasoning", () => expectBoundReasoning(setUp()));
});
