import { createAnthropic } from '@ai-sdk/anthropic';
import { Agent } from '@mastra/core/agent';
import { MASTRA_RESOURCE_ID_KEY, RequestContext } from '@mastra/core/request-context';
import { LibSQLStore } from '@mastra/libsql';
import { generateText, streamText, tool, wrapLanguageModel } from 'ai';
import { defineCapability, memory, scopeOf, subagents } from 'capstan';
import { mastraProcessor } from 'capstan/mastra';
import { anthropicEndpoint, assertAppendOnly, implicitPrefixEndpoint } from 'capstan/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { claude, expectStable, testCaps } from '../support/hosts.ts';
import { ADA, ask, call, createAgent, METHODS, resultsSent, routeTo } from './mastra-support.ts';

const OPUS = 'claude-opus-5-5';
const PNG = 'iVBORw0KGgoAAAANSUhEUg==';
const noted = { replies: () => 'Noted.' };

function modes() {
  const state = { mode: 'plan' };
  return [state, defineCapability({ id: 'mode', instructions: () => `Mode: ${state.mode}.` })];
}

/** Records whose call each request is. */
function witness() {
  const seen = [];
  const instructions = ({ session, user, context }) => {
    seen.push({ session, user, context });
    return `User: ${user}.`;
  };
  return [seen, defineCapability({ id: 'who', instructions })];
}

/** The real provider behind an older specification: its file data is untagged, and in version 2 its usage is flat. */
function olderModel(specificationVersion, endpoint) {
  const model = createAnthropic({ apiKey: 'test', fetch: endpoint.fetch })(OPUS);
  const tag = ({ data, mediaType }) => {
    expect(data.type).toBeUndefined();
    return { type: 'file', mediaType, data: { type: 'data', data } };
  };
  const media = specificationVersion === 'v2' ? 'media' : 'image-data';
  const upPart = (part) => {
    if (part.type === 'file') return { ...part, ...tag(part) };
    if (part.output?.type !== 'content') return part;
    expect(part.output.value.map(({ type }) => type)).toEqual([media]);
    return { ...part, output: { type: 'content', value: part.output.value.map(tag) } };
  };
  const up = (params) => ({
    ...params,
    prompt: params.prompt.map((m) => (m.role === 'system' ? m : { ...m, content: m.content.map(upPart) })),
  });
  const down = (result) => {
    if (specificationVersion === 'v3' || !result.usage) return result;
    const { noCache, cacheRead, cacheWrite } = result.usage.inputTokens;
    return {
      ...result,
      finishReason: result.finishReason.unified,
      usage: { inputTokens: noCache, cachedInputTokens: cacheRead, outputTokens: result.usage.outputTokens.total },
      providerMetadata: { anthropic: { cacheCreationInputTokens: cacheWrite } },
    };
  };
  return {
    specificationVersion,
    provider: model.provider,
    modelId: OPUS,
    supportedUrls: {},
    doGenerate: async (params) => down(await model.doGenerate(up(params))),
    async doStream(params) {
      const { stream } = await model.doStream(up(params));
      return { stream: stream.pipeThrough(new TransformStream({ transform: (part, to) => to.enqueue(down(part)) })) };
    },
  };
}

const MODELS = {
  'a version 4 model': (endpoint) => createAnthropic({ apiKey: 'test', fetch: endpoint.fetch })(OPUS),
  'a version 3 model': (endpoint) => olderModel('v3', endpoint),
  'a version 2 model': (endpoint) => olderModel('v2', endpoint),
  'a router string'(endpoint) {
    routeTo(endpoint);
    return `anthropic/${OPUS}`;
  },
};

const image = { type: 'file', mediaType: 'image/png', data: { type: 'data', data: PNG } };
const photo = tool({
  inputSchema: z.object({}),
  execute: () => 'A cat.',
  toModelOutput: () => ({ type: 'content', value: [image] }),
});

describe.each(METHODS)('%s', (method) => {
  describe.each(Object.keys(MODELS))('%s', (kind) => {
    test('stays warm through changes, files and a database, and reports its usage', async () => {
      const endpoint = anthropicEndpoint();
      expectStable(endpoint);
      const [state, mode] = modes();
      const tools = () => (state.mode === 'edit' ? { photo } : {});
      const caps = testCaps([mode, defineCapability({ id: 'camera', tools })]);
      const storage = new LibSQLStore({ id: 'test', url: ':memory:' });
      const agent = createAgent({ model: MODELS[kind](endpoint), caps, storage, memory: { lastMessages: 100 } });
      const usePhoto = ({ toolNames }) => ({
        reasoning: 'A photo would help.',
        ...(toolNames.includes('photo') ? call('photo') : call('use_tool', { name: 'photo', input: {} })),
      });
      endpoint.reply({ reasoning: 'Hm.', text: 'A dot.' }, usePhoto, 'A cat.', 'Welcome.');

      const content = [
        { type: 'file', mediaType: 'image/png', data: PNG },
        { type: 'text', text: 'What is this?' },
      ];
      await ask(agent, method, [{ role: 'user', content }], { memory: ADA });
      state.mode = 'edit';
      await ask(agent, method, 'Take a photo.', { memory: ADA });
      const last = await ask(agent, method, 'Thanks.', { memory: ADA });

      expect(last).toMatchObject({ text: 'Welcome.', finishReason: 'stop' });
      expect(last.usage.inputTokens).toBe(endpoint.requests[3].usage.input);
      expect(endpoint.requests[3].text).toContain('Mode: edit.');
      expect(resultsSent(endpoint)).toMatchObject([[{ type: 'image', source: { data: PNG } }]]);
      expect(endpoint.bill().repaid).toBe(0);
      expect(caps.reports.map(({ usage }) => usage)).toEqual(
        endpoint.requests.map(({ usage: { input, read, written, output } }) => ({ input, read, written, output })),
      );
    });

    test("is handed to tools as a model that the AI SDK's own functions take", async () => {
      const endpoint = anthropicEndpoint();
      const describePhoto = tool({
        inputSchema: z.object({}),
        async execute(_input, options) {
          const request = { model: await scopeOf(options).model(), messages: [{ role: 'user', content: [image] }] };
          const generated = await generateText(request);
          return [generated.text, generated.finishReason, generated.usage.inputTokens, await streamText(request).text];
        },
      });
      const caps = testCaps([defineCapability({ id: 'eyes', tools: { describePhoto } })]);
      endpoint.reply(call('describePhoto'), 'One.', 'Two.', 'Done.');
      await ask(createAgent({ model: MODELS[kind](endpoint), caps }), method, 'Look.');
      expect(JSON.parse(resultsSent(endpoint)[0])).toEqual(['One.', 'stop', endpoint.requests[1].usage.input, 'Two.']);
    });
  });

  test('a router keeps its apiProviderId', async () => {
    routeTo(anthropicEndpoint(noted));
    const processLLMRequest = vi.fn();
    const inputProcessors = [mastraProcessor(testCaps()), { id: 'spy', processLLMRequest }];
    await ask(createAgent({ model: `anthropic/${OPUS}`, inputProcessors }), method, 'Hi');
    expect(processLLMRequest.mock.calls[0][0].apiProviderId).toBe('anthropic.messages');
  });

  test('a router with a url is a compatible server, whatever vendor it names', async () => {
    const endpoint = implicitPrefixEndpoint(noted);
    expectStable(endpoint);
    routeTo(endpoint);
    const [state, mode] = modes();
    const model = { id: `anthropic/${OPUS}`, url: 'http://localhost/v1', apiKey: 'test' };
    const agent = createAgent({ model, caps: testCaps([mode]), memory: {} });
    await ask(agent, method, 'One', { memory: ADA });
    state.mode = 'edit';
    await ask(agent, method, 'Two', { memory: ADA });
    const { body, text } = endpoint.requests[1];
    expect(text).toContain('Mode: edit.');
    expect(body.messages.findLastIndex(({ role }) => role === 'system')).toBeLessThan(
      body.messages.findIndex(({ role }) => role === 'user'),
    );
  });

  test('a router without an API key says so', async () => {
    routeTo(anthropicEndpoint(), '');
    const warn = vi.spyOn(console, 'warn').mockReturnValue();
    onTestFinished(() => warn.mockRestore());
    const agent = createAgent({ model: `anthropic/${OPUS}`, caps: testCaps() });
    await expect(ask(agent, method, 'Hi', { modelSettings: { maxRetries: 0 } })).rejects.toThrow(/ANTHROPIC_API_KEY/);
  });

  test('a fallback model gets the capabilities, and the first stays warm', async () => {
    const [first, second] = [claude(), claude('claude-sonnet-4-5')];
    expectStable(first.endpoint);
    const [state, mode] = modes();
    const model = [first, second].map(({ model }) => ({ model, maxRetries: 0 }));
    const agent = createAgent({ model, caps: testCaps([mode]), memory: {} });
    first.endpoint.reply('One.', { error: { status: 403, message: 'No access to this model.' } }, 'Three.');
    second.endpoint.reply('Two.');
    await ask(agent, method, 'One', { memory: ADA });
    state.mode = 'edit';
    expect((await ask(agent, method, 'Two', { memory: ADA })).text).toBe('Two.');
    await ask(agent, method, 'Three', { memory: ADA });
    expect(second.endpoint.requests[0].text).toContain('Mode: edit.');
    expect(first.endpoint.requests[2].usage.read).toBe(first.endpoint.requests[0].usage.input);
  });

  test('memory and subagents work on a fallback model, which a child borrows', async () => {
    const down = claude(OPUS, { replies: () => ({ error: { status: 403, message: 'No access to this model.' } }) });
    const { endpoint, model: fallback } = claude('claude-sonnet-4-5');
    const facts = memory();
    const scout = { description: 'Finds venues.', instructions: 'Scout well.', capabilities: [memory()] };
    const caps = testCaps([facts, subagents({ agents: { scout } })]);
    const model = [down.model, fallback].map((model) => ({ model, maxRetries: 0 }));
    const agent = createAgent({ model, caps, memory: {} });
    endpoint.reply(
      call('remember', { text: 'Ada plays the viola.' }),
      call('delegate', { agent: 'scout', task: 'Find a hall.' }),
      'The Corn Exchange.',
      'Booked.',
      'The viola.',
    );
    expect((await ask(agent, method, 'Book a hall.', { memory: ADA })).text).toBe('Booked.');
    expect(resultsSent(endpoint).at(-1)).toBe('The Corn Exchange.');
    expect(endpoint.requests[2].text).toContain('Scout well.');
    expect(endpoint.requests[2].text).not.toContain('viola');
    assertAppendOnly([0, 1, 3].map((index) => endpoint.requests[index]));

    await ask(agent, method, 'What do I play?', { memory: { ...ADA, thread: 't2' } });
    expect(endpoint.requests[4].text).toContain('Ada plays the viola.');
    expect(await facts.list({ user: 'ada' })).toHaveLength(1);
    expect(caps.warnings).toEqual([]);
  });

  test('a call chooses its own cache options', async () => {
    const { endpoint, model } = claude(OPUS, { replies: () => 'Done.' });
    const resolvers = { cache: ({ thread }) => (thread === 'slow' ? { ttl: '1h' } : undefined) };
    const agent = createAgent({ model, caps: testCaps(), resolvers, memory: {} });
    for (const thread of ['slow', 'quick']) await ask(agent, method, 'Hi', { memory: { ...ADA, thread } });
    expect(endpoint.requests.map(({ body }) => JSON.stringify(body).includes('"ttl":"1h"'))).toEqual([true, false]);
  });

  test("a capability's failure reaches the caller, and is not retried", async () => {
    const instructions = vi.fn(() => Promise.reject(new Error('The directory is down.')));
    const caps = testCaps([defineCapability({ id: 'crm', instructions })]);
    const agent = createAgent({ model: claude().model, caps, maxRetries: 2 });
    await expect(ask(agent, method, 'Hi')).rejects.toThrow(/crm.*directory is down/s);
    expect(instructions).toHaveBeenCalledTimes(1);
  });

  test('a context that does not fit is explained to the caller', async () => {
    const crm = defineCapability({ id: 'crm', contextSchema: z.object({ tenant: z.string() }), tools: () => ({}) });
    const agent = createAgent({ model: claude().model, caps: testCaps([crm]) });
    await expect(ask(agent, method, 'Hi')).rejects.toThrow(/crm.*tenant/s);
  });

  test("Mastra's own subagents see nothing of the capabilities", async () => {
    const [outer, inner] = [claude(), claude(OPUS, noted)];
    expectStable(outer.endpoint);
    const [state, mode] = modes();
    const helper = new Agent({ id: 'helper', name: 'Helper', instructions: 'Help.', model: inner.model });
    const agent = createAgent({ model: outer.model, caps: testCaps([mode]), agents: { helper }, memory: {} });
    outer.endpoint.reply('Hello.', call('agent-helper', { prompt: 'Look it up.' }), 'Done.');
    await ask(agent, method, 'Hi', { memory: ADA });
    state.mode = 'edit';
    await ask(agent, method, 'Delegate.', { memory: ADA });
    const sent = JSON.stringify(inner.endpoint.requests.map(({ body }) => body));
    expect(sent).toContain('Look it up.');
    expect(sent).not.toMatch(/Mode:|cache_control|use_tool/);
  });

  test('a window of lastMessages keeps the system prompt warm, and is reported with its fix', async () => {
    const { endpoint, model } = claude(OPUS, { replies: () => ({ reasoning: 'Hm.', text: 'Noted.' }) });
    expectStable(endpoint, { allow: [3, 4, 5] });
    const [state, mode] = modes();
    const caps = testCaps([mode]);
    const agent = createAgent({ model, caps, memory: { lastMessages: 4 } });
    for (let turn = 0; turn < 6; turn++) {
      state.mode = `m${turn}`;
      await ask(agent, method, `Turn ${turn}`, { memory: ADA });
    }
    const last = endpoint.requests[5];
    expect(last.text.match(/Mode: \w+/g).at(-1)).toBe('Mode: m5');
    expect(last.usage.read).toBeGreaterThan(900);
    expect(caps.warnings.join()).toMatch(/lastMessages.*messageHistory/);
  });

  test('messageHistory, as that advice says, does not slide', async () => {
    const { endpoint, model } = claude(OPUS, noted);
    expectStable(endpoint);
    const agent = createAgent({ model, caps: testCaps(), memory: { messageHistory: { maxTokens: 100_000 } } });
    for (let turn = 0; turn < 8; turn++) await ask(agent, method, `Turn ${turn}`, { memory: ADA });
    expect(endpoint.bill().repaid).toBe(0);
  });

  test.each([
    ['in the system prompt', false, 'updateWorkingMemory', [2]],
    ['as a state signal', true, 'setWorkingMemory', []],
  ])('working memory %s is current, and bound reasoning is not refused', async (_how, useStateSignals, name, allow) => {
    const { endpoint, model } = claude(OPUS, noted);
    expectStable(endpoint, { allow });
    const workingMemory = { enabled: true, template: '# User\n- Name:', useStateSignals };
    const agent = createAgent({ model, caps: testCaps(), memory: { workingMemory, lastMessages: 100 } });
    endpoint.reply(
      { reasoning: 'Save it.', ...call(name, { memory: '# User\n- Name: Lovelace' }) },
      { reasoning: 'Saved.', text: 'Hello.' },
    );
    for (const text of ['Remember me.', 'Who am I?', 'Thanks.']) await ask(agent, method, text, { memory: ADA });
    expect(endpoint.requests[3].text).toContain('Name: Lovelace');
    expect(endpoint.requests[2].text.includes('Save it.')).toBe(useStateSignals);
    expect(endpoint.requests[2].usage.read).toBeGreaterThan(900);
  });

  test("a caller's mark on a message is kept, and never makes a fifth", async () => {
    const { endpoint, model } = claude();
    expectStable(endpoint);
    const caps = testCaps([modes()[1], defineCapability({ id: 'camera', tools: { photo } })]);
    const providerOptions = { anthropic: { cacheControl: { type: 'ephemeral' } } };
    endpoint.reply(call('photo'), call('photo'), 'Done.');
    await ask(createAgent({ model, caps }), method, [{ role: 'user', content: 'Go.', providerOptions }]);
    expect(endpoint.requests[2].body.messages[0].content.at(-1).cache_control).toBeDefined();
    expect(endpoint.requests[2].usage.uncached).toBe(0);
  });
});

describe('whose call it is', () => {
  test("comes from the thread, the resource and the request context's own values", async () => {
    const [seen, who] = witness();
    const agent = createAgent({ model: claude(OPUS, noted).model, caps: testCaps([who]), memory: {} });
    const requestContext = new RequestContext([
      ['plan', 'pro'],
      [MASTRA_RESOURCE_ID_KEY, 'grace'],
    ]);
    await agent.generate('Hi', { memory: ADA, requestContext });
    expect(seen).toEqual([{ session: 't1', user: 'grace', context: { plan: 'pro' } }]);
  });

  test('is not mixed up between calls that share a request context', async () => {
    const { endpoint, model } = claude(OPUS, noted);
    const agent = createAgent({ model, caps: testCaps([witness()[1]]), memory: {} });
    const requestContext = new RequestContext();
    const users = ['ada', 'grace', 'edsger'];
    await Promise.all(
      users.map((user) =>
        agent.generate(`I am ${user}.`, { memory: { thread: user, resource: user }, requestContext }),
      ),
    );
    await agent.generate('I am undefined.', { requestContext });
    expect(endpoint.requests).toHaveLength(4);
    for (const { text } of endpoint.requests) expect(text).toContain(`User: ${/I am (\w+)/.exec(text)[1]}.`);
  });

  test('can be resolved by the application', async () => {
    const [seen, who] = witness();
    const resolvers = {
      session: ({ thread }) => `chat-${thread}`,
      user: async ({ requestContext }) => requestContext.get('account'),
      context: ({ resource }) => ({ resource }),
    };
    const agent = createAgent({ model: claude(OPUS, noted).model, caps: testCaps([who]), resolvers });
    await agent.generate('Hi', { memory: ADA, requestContext: new RequestContext([['account', 'a1']]) });
    expect(seen).toEqual([{ session: 'chat-t1', user: 'a1', context: { resource: 'ada' } }]);
  });
});

test('a read-only side question reads the cache and leaves no trace', async () => {
  const { endpoint, model } = claude(OPUS, noted);
  expectStable(endpoint, { branches: true });
  const caps = testCaps();
  const resolvers = { transient: ({ requestContext }) => requestContext.get('aside') };
  const agent = createAgent({ model, caps, resolvers, memory: {} });
  const aside = {
    memory: { ...ADA, options: { readOnly: true } },
    requestContext: new RequestContext([['aside', true]]),
  };
  await agent.generate('One', { memory: ADA });
  await agent.generate('By the way?', aside);
  await agent.generate('Two', { memory: ADA });
  expect(caps.reports.map(({ kind }) => kind)).toEqual(['step', 'transient', 'step']);
  expect(endpoint.requests[1].usage.read).toBe(endpoint.requests[0].usage.input);
  expect(endpoint.requests[2].text).not.toContain('By the way?');
});

test.each([true, false])(
  'with observational memory %s, capabilities are asked for edits only without it',
  async (on) => {
    const { model } = claude(OPUS, noted);
    const edits = vi.fn();
    const memory = { observationalMemory: on && { model } };
    const agent = createAgent({ model, caps: testCaps([defineCapability({ id: 'trim', edits })]), memory });
    await agent.generate('One', { memory: ADA });
    await agent.generate('Two', { memory: ADA });
    expect(edits.mock.calls.length > 0).toBe(!on);
  },
);

test('a processor may choose the model before this one or wrap it after, but not replace it', async () => {
  const [first, second] = [claude(), claude('claude-sonnet-4-5', noted)];
  const ours = mastraProcessor(testCaps([modes()[1]]));
  const choosing = { id: 'choosing', processInputStep: () => ({ model: second.model }) };
  const wrapping = {
    id: 'wrapping',
    processInputStep: ({ model }) => ({ model: wrapLanguageModel({ model, middleware: {} }) }),
  };
  await createAgent({ model: first.model, inputProcessors: [choosing, ours, wrapping] }).generate('Hi');
  expect(second.endpoint.requests[0].text).toContain('Mode: plan.');
  const replaced = createAgent({ model: first.model, inputProcessors: [ours, choosing] });
  await expect(replaced.generate('Hi')).rejects.toThrow(/listed before mastraProcessor/);
  expect(second.endpoint.requests).toHaveLength(1);
});

test('a history that is passed in again reads the same, although Mastra stamps it with the time', async () => {
  const seen = [];
  const reader = defineCapability({ id: 'reader', reminders: ({ messages }) => void seen.push(messages) });
  const agent = createAgent({ model: claude(OPUS, noted).model, caps: testCaps([reader]) });
  const now = vi.spyOn(Date, 'now');
  onTestFinished(() => now.mockRestore());
  for (const time of [1000, 2000]) {
    now.mockReturnValue(time);
    await agent.generate([{ role: 'user', content: 'Hi' }], { memory: ADA });
  }
  expect(seen[1]).toEqual(seen[0]);
});

test('structured output works with capabilities', async () => {
  const { endpoint, model } = claude();
  endpoint.reply('{"mode":"plan"}');
  const agent = createAgent({ model, caps: testCaps([modes()[1]]) });
  const { object } = await agent.generate('Mode?', { structuredOutput: { schema: z.object({ mode: z.string() }) } });
  expect(object).toEqual({ mode: 'plan' });
});

test('bad arguments fail at construction', () => {
  expect(() => mastraProcessor([modes()[1]])).toThrow(/result of capabilities/);
  expect(() => mastraProcessor(testCaps(), { sesion: () => 's' })).toThrow(/Did you mean "session"/);
  expect(() => mastraProcessor(testCaps(), { user: 'ada' })).toThrow(/"user".*function/);
});
