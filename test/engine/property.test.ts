import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { tool } from 'ai';
import { inMemoryStore } from 'capstan';
import { assertAppendOnly, implicitPrefixEndpoint } from 'capstan/testing';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { claude, hosts, testCaps } from '../support/hosts.ts';
import { adjustable, lastWord, POLICY, withSortedKeys } from './support.ts';

const ACTIONS = [
  ...['turn', 'turn', 'turn', 'tool turn', 'tool turn', 'side question'],
  ...['mode', 'mode', 'policy', 'fact', 'reminder', 'tools'],
  ...['revert', 'regenerate', 'fork', 'switch branch', 'fail', 'fail and retry', 'cut short', 'restart', 'reload'],
];

const TARGETS = {
  'a model with native carriers and bound reasoning': { make: (options) => claude('claude-opus-5-5', options) },
  'bound reasoning and no carriers': {
    make: (options) => claude('claude-opus-5-5', options),
    routes: { '*': { systemUpdates: false } },
  },
  'an older model': { make: (options) => claude('claude-sonnet-4-6', options) },
  'a strict implicit-prefix server': {
    make(options) {
      const endpoint = implicitPrefixEndpoint({ ...options, strictTemplate: true });
      const settings = { name: 'local', baseURL: 'http://localhost/v1', fetch: endpoint.fetch, includeUsage: true };
      return { endpoint, model: createOpenAICompatible(settings)('qwen') };
    },
  },
};

const echo = tool({
  inputSchema: z.object({ z: z.number(), a: z.number() }),
  execute: (input) => ({ y: input, b: 1 }),
});

async function play(host, { make, routes }, actions) {
  const values = { mode: 0, policy: 0, facts: 0 };
  const parts = () => [
    { id: 'mode', content: `Mode: ${values.mode}.`, dynamic: true },
    { id: 'policy', content: `Limit: ${values.policy}.`, dynamic: false },
    ...Array.from({ length: values.facts }, (_, n) => ({
      id: `f${n}`,
      content: `Fact ${n}.`,
      dynamic: true,
      untrusted: true,
    })),
  ];
  const nudge = adjustable('nudge', undefined, 'reminders');
  const late = adjustable('late', {}, 'tools');
  const list = [{ id: 'state', instructions: parts }, nudge, late];
  const store = inMemoryStore();
  const rebuilds = new Set();
  const reasons = new Set();
  const cutShort = new Set();
  const { endpoint, model } = make({
    replies: ({ index }) => ({ reasoning: `Thought ${index}.`, text: `Reply ${index}.` }),
  });
  const onReport = ({ rebuild, miss }) => {
    for (const reason of [rebuild, miss]) if (reason) reasons.add(`${reason.cause} ${reason.owner}`);
    if (rebuild) rebuilds.add(endpoint.requests.at(-1));
  };
  const start = () => testCaps(list, { store, routes, onReport });
  const call = { caps: start(), session: 's0' };
  const chat = host.chat({ model, instructions: POLICY.slice(0, 6000), tools: { echo } });
  let shelved;
  let count = 0;

  const checked = async (send) => {
    const from = endpoint.requests.length;
    await send();
    for (const request of endpoint.requests.slice(from)) {
      expect(lastWord(request, /Mode: \d+/)).toBe(`Mode: ${values.mode}`);
      expect(lastWord(request, /Limit: \d+/)).toBe(`Limit: ${values.policy}`);
      expect(request.text.match(/Fact \d+/g) ?? []).toHaveLength(values.facts);
    }
  };
  const say = (overrides) => checked(() => chat.say(`Message ${count++}.`, { ...call, ...overrides }));
  const failing = (reply) => {
    endpoint.reply(reply);
    return checked(() => expect(chat.say(`Message ${count++}.`, call)).rejects.toThrow());
  };
  const hasUserMessage = () => chat.messages.some(({ role }) => role === 'user');
  const down = { error: { status: 400, message: 'Down.' } };
  const perform = {
    turn: () => say(),
    'tool turn': () => {
      const change = () => {
        const isNative = endpoint.requests.at(-1).toolNames.includes('extra');
        const input = { z: count, a: 1 };
        const extra = isNative ? { name: 'extra', input } : { name: 'use_tool', input: { name: 'extra', input } };
        return { reasoning: 'Calling.', calls: [{ name: 'echo', input }, ...(late.value.extra ? [extra] : [])] };
      };
      endpoint.reply(change);
      return say();
    },
    'side question': () => say({ transient: true }),
    mode: () => (values.mode = (values.mode + 1) % 3),
    policy: () => (values.policy = 1 - values.policy),
    fact: () => values.facts++,
    reminder: () => (nudge.value = nudge.value ? undefined : `Reminder ${count}.`),
    tools: () => (late.value = late.value.extra ? {} : { extra: echo }),
    revert: () => hasUserMessage() && chat.revert(),
    regenerate: () => {
      chat.messages.length = chat.messages.findLastIndex(({ role }) => role === 'user') + 1;
      return hasUserMessage() && checked(() => chat.send(call));
    },
    fork: async () => {
      shelved = { messages: [...chat.messages], session: call.session };
      call.session = `s${++count}`;
      await call.caps.fork({ from: shelved.session, to: call.session, user: 'u1' });
    },
    'switch branch': () => {
      const other = shelved ?? { messages: chat.messages.slice(), session: call.session };
      shelved = { messages: chat.messages, session: call.session };
      chat.messages = other.messages;
      call.session = other.session;
    },
    fail: () => failing(down),
    'fail and retry': async () => {
      await failing(down);
      await checked(() => chat.send(call));
    },
    'cut short': async () => {
      await failing({ text: 'A long answer.', cutAfter: 4 });
      cutShort.add(endpoint.requests.at(-1));
      chat.messages.push({ role: 'assistant', content: `A lo ${count}` });
    },
    restart: () => (call.caps = start()),
    reload: () => (chat.messages = withSortedKeys(chat.messages)),
  };
  for (const action of ['turn', ...actions, 'turn']) await perform[action]();

  expect(endpoint.requests.flatMap(({ refusal }) => refusal ?? [])).toEqual([]);
  // Nothing but a changed policy may cost anything here.
  expect([...reasons].filter((reason) => reason !== 'part-changed state/policy')).toEqual([]);
  // A request that was cut short is never reported, so its rebuild is not either.
  const allow = (request) => rebuilds.has(request) || (cutShort.has(request) && actions.includes('policy'));
  assertAppendOnly(endpoint.requests, { branches: true, allow });
}

const cases = hosts.flatMap((host) => Object.keys(TARGETS).map((target) => ({ host, target })));

test.each(cases)('any sequence of events keeps the invariant: $host.name, $target', async ({ host, target }) => {
  const sequences = fc.array(fc.constantFrom(...ACTIONS), { maxLength: 30, size: 'max' });
  const numRuns = Number(process.env.RUNS ?? (host.framework === 'mastra' ? 5 : 20));
  await fc.assert(
    fc.asyncProperty(sequences, (actions) => play(host, TARGETS[target], actions)),
    { seed: 20 + cases.findIndex((it) => it.host === host && it.target === target), numRuns },
  );
});
