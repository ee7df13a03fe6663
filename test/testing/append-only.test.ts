import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { anthropicEndpoint, assertAppendOnly, firstDifference, implicitPrefixEndpoint } from 'capstan/testing';
import { expect, test } from 'vitest';
import { assistant, sender, system, tokens, toolTurn, user } from './support.ts';

const mark = { anthropic: { cacheControl: { type: 'ephemeral' } } };

function marked() {
  const endpoint = anthropicEndpoint({ window: 5000 });
  return {
    ...endpoint,
    send: sender(endpoint, createAnthropic({ apiKey: 'x', fetch: endpoint.fetch })('claude-opus-5-5')),
  };
}

function implicit() {
  const endpoint = implicitPrefixEndpoint();
  const provider = createOpenAICompatible({ name: 'local', baseURL: 'http://local.test', fetch: endpoint.fetch });
  return { ...endpoint, send: sender(endpoint, provider('qwen')) };
}

test('shows the first differing place, unless the request is allowed', async () => {
  const { requests, send } = marked();
  for (const time of ['9:00', '9:01']) await send([system(`It is ${time}.`), user('Hi', mark)]);
  expect(() => assertAppendOnly(requests)).toThrow(
    [
      'requests[1] does not start with requests[0]. They first differ at system.0:',
      '  requests[0]: ["system",{"type":"text","text":"It is 9:00."}]',
      '  requests[1]: ["system",{"type":"text","text":"It is 9:01."}]',
    ].join('\n'),
  );
  assertAppendOnly(requests, { allow: [1] });
  assertAppendOnly(requests, { allow: ({ text }) => text.includes('9:01') });
  expect(() => assertAppendOnly(requests, { allow: [0] })).toThrow('system.0');
});

test('excerpts stay short, and a request that ends early differs', async () => {
  const { send } = implicit();
  const first = await send([user(`${tokens(100)}X${tokens(100)}`), assistant('Yes'), user('More')]);
  expect(firstDifference(first, await send([user(`${tokens(100)}Y${tokens(100)}`)]))).toEqual({
    index: 0,
    path: 'messages.0.content',
    before: `…${'a'.repeat(60)}X${'a'.repeat(59)}…`,
    after: `…${'a'.repeat(60)}Y${'a'.repeat(59)}…`,
  });
  const shorter = await send([user(`${tokens(100)}X${tokens(100)}`)]);
  expect(firstDifference(first, shorter)).toMatchObject({ index: 1, after: undefined });
  expect(firstDifference(shorter, first)).toBeUndefined();
});

test('key order counts', async () => {
  const { requests, send } = marked();
  for (const input of [
    { b: 1, a: 2 },
    { a: 2, b: 1 },
  ]) {
    const [call, result] = toolTurn(['a'], mark);
    await send([user('Hi'), assistant([{ ...call.content[0], input }]), result]);
  }
  expect(() => assertAppendOnly(requests)).toThrow('messages.1.content.0');
});

test('marks may move, text after the last one may go, and unanswered requests are skipped', async () => {
  const { requests, reply, send } = marked();
  await send([user('Hi', mark), user('Just once')]);
  await send([user(tokens(6000))]);
  reply({ error: { status: 500, message: 'Broke' } });
  await expect(send([user('Else')])).rejects.toThrow('Broke');
  await send([user('Hi'), assistant('Yes'), user('More', mark)]);
  expect(requests).toHaveLength(4);
  assertAppendOnly(requests);
});

test.each([marked, implicit])('without marks only a trailing reminder may go (%o)', async (create) => {
  const { send } = create();
  const next = await send([user('Hi'), assistant('Yes'), user('More')]);
  expect(firstDifference(await send([user('Hi'), user('<reminder-x>Soon')]), next)).toBeUndefined();
  expect(firstDifference(await send([user('Hi'), user('Soon')]), next)).toMatchObject({ index: 1 });
  expect(firstDifference(await send([user('Hi'), user('<reminder>'), assistant('Yes')]), next)).toMatchObject({
    index: 1,
  });
});

test('branches allow reverts and other sessions, and still catch rewritten history', async () => {
  const { requests, send } = implicit();
  const turn = async (history, text) => [...history, user(text), ...(await send([...history, user(text)])).reply];
  const one = await turn([system('Rules')], 'One');
  const two = await turn(one, 'Two');
  await turn([system('Other rules')], 'Another session');
  await turn(one, 'Two, reverted');
  const three = await turn(two, 'Three');
  expect(() => assertAppendOnly(requests)).toThrow('requests[2]');
  assertAppendOnly(requests, { branches: true });

  // This still starts with the first request.
  await turn(three.with(3, user('Rewritten')), 'Four');
  expect(() => assertAppendOnly(requests, { branches: true })).toThrow(
    'requests[5] does not start with requests[4]. They first differ at messages.3.content',
  );
});
