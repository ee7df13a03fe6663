import { createAnthropic } from '@ai-sdk/anthropic';
import { tool } from 'ai';
import { defineCapability, inMemoryStore, scopeOf, toolset } from 'capstan';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { claude, hosts, testCaps } from '../support/hosts.ts';
import { adjustable, POLICY, repaid } from './support.ts';

const MODELS = { natively: 'claude-opus-5-5', 'through use_tool': 'claude-sonnet-4-6' };

/** Calls a tool by its own name if the provider knows it, and otherwise as a model that was told of it would. */
const calling =
  (name, input, { indirect = false } = {}) =>
  ({ toolNames }) => ({
    reasoning: 'Calling.',
    calls: [
      toolNames.includes('use_tool') && (indirect || !toolNames.includes(name))
        ? { name: 'use_tool', input: { name, input } }
        : { name, input },
    ],
  });

function counted(result, extra = {}) {
  const runs = [];
  const execute = (input) => runs.push(input) && result;
  return {
    runs,
    tool: tool({ description: `Gives ${result}.`, inputSchema: z.object({ n: z.number() }), execute, ...extra }),
  };
}

const many = (count) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, n) => [
      `crm_action_${n}`,
      tool({
        description: `Performs action ${n} on a customer record${n === 7 ? ', which refunds an invoice' : ''}. ${'Use it with care. '.repeat(8)}`,
        inputSchema: z.object({ n: z.number().describe('The number of the record'), note: z.string().optional() }),
        execute: () => `ran ${n}`,
      }),
    ]),
  );

describe.each(hosts)('$name', (host) => {
  describe.each(Object.keys(MODELS))('%s', (way) => {
    function setUp(list, options = {}) {
      const { endpoint, model } = claude(MODELS[way]);
      const store = inMemoryStore();
      const start = () => testCaps(list, { store });
      const caps = start();
      const tools = { base: counted('base').tool };
      return {
        endpoint,
        caps,
        start,
        chat: host.chat({ caps, model, endpoint, tools, instructions: POLICY, ...options }),
      };
    }

    test('a tool comes, changes and goes, and the host sees only the real calls', async () => {
      const [first, second] = [counted('first'), counted('second')];
      const source = adjustable('source', {}, 'tools');
      const { endpoint, chat } = setUp([source]);
      await chat.say('one');

      source.value = { late: first.tool };
      endpoint.reply(calling('late', { n: 1 }));
      const turn = await chat.say('two');
      expect(turn.toolCalls).toMatchObject([{ toolName: 'late', input: { n: 1 } }]);
      expect(turn.toolResults).toMatchObject([{ toolName: 'late', output: 'first' }]);
      expect(endpoint.requests[1].text).toContain('Gives first.');

      source.value = { late: second.tool };
      endpoint.reply(calling('late', { n: 'not a number' }), calling('late', { n: 2 }));
      expect((await chat.say('three')).toolResults).toMatchObject([{ isError: true }, { output: 'second' }]);
      expect(endpoint.requests.at(-1).text).toContain('Gives second.');

      source.value = {};
      endpoint.reply(calling('late', { n: 3 }));
      expect((await chat.say('four')).toolResults).toMatchObject([{ isError: true }]);
      expect([first.runs, second.runs]).toEqual([[{ n: 1 }], [{ n: 2 }]]);
      expect(JSON.stringify(chat.messages)).not.toContain('use_tool');
      expect(repaid(endpoint).filter(Boolean)).toEqual([]);
    });

    test('a late tool’s approval resumes after a restart, unless the tool has gone', async () => {
      const pay = counted('paid', { needsApproval: true });
      const source = adjustable('source', {}, 'tools');
      const { endpoint, chat, start } = setUp([source]);
      await chat.say('one');
      source.value = { pay: pay.tool };
      for (const n of [1, 2]) {
        endpoint.reply(calling('pay', { n }));
        const { approvals } = await chat.say('Pay.');
        expect(approvals).toMatchObject([{ toolName: 'pay', input: { n } }]);
        if (n === 2) source.value = {};
        await chat.approve(approvals[0].id, true, { caps: start() });
      }
      expect(pay.runs).toEqual([{ n: 1 }]);
    });

    test('a tool that goes between the reply and its turn to run does not run', async () => {
      const wipe = counted('wiped');
      const source = adjustable('source', { wipe: wipe.tool }, 'tools');
      const { endpoint, chat } = setUp([source]);
      endpoint.reply(() => {
        source.value = {};
        return { calls: [{ name: 'wipe', input: { n: 1 } }] };
      });
      expect((await chat.say('one')).toolResults[0].output).toContain('not available now');
      expect(wipe.runs).toEqual([]);
    });

    test('an inactive tool is never shown before it is active, and does not run after', async () => {
      const admin = counted('admin');
      const { endpoint, chat } = setUp([], { tools: { base: counted('base').tool, admin: admin.tool } });
      await chat.say('one', { activeTools: ['base'] });
      expect(endpoint.requests[0].text).not.toContain('admin');
      endpoint.reply(calling('admin', { n: 1 }));
      await chat.say('two', { activeTools: ['base', 'admin'] });
      endpoint.reply(calling('admin', { n: 2 }));
      expect((await chat.say('three', { activeTools: ['base'] })).toolResults).toMatchObject([{ isError: true }]);
      expect(admin.runs).toEqual([{ n: 1 }]);
    });

    test('when a source fails, its tools stay declared and do not run', async () => {
      const look = counted('seen');
      const source = adjustable('source', { look: look.tool }, 'tools');
      const { endpoint, chat, start, caps } = setUp([source]);
      await chat.say('one');
      source.value = new Error('the registry is away');
      endpoint.reply(calling('look', { n: 1 }));
      expect((await chat.say('two')).toolResults[0].output).toContain('not available now');
      await chat.say('three', { caps: start() });
      source.value = { look: look.tool };
      await chat.say('four');
      expect(look.runs).toEqual([]);
      expect(endpoint.requests.at(-1).text.match(/Gives seen|gone/g)).toEqual(['Gives seen']);
      expect(caps.warnings).toEqual(['The tools hook of capability "source" failed: the registry is away']);
    });

    test('300 tools cost under a tenth up front, and are found by words or by name', async () => {
      const tools = many(300);
      const eager = setUp([toolset({ id: 'crm', tools, defer: false })], { instructions: 'Hi.' });
      await eager.chat.say('one');
      const { endpoint, chat } = setUp([toolset({ id: 'crm', tools })], { instructions: 'Hi.' });
      endpoint.reply(
        calling('search_tools', { query: 'refund invoices' }),
        calling('search_tools', { query: 'crm_action_29' }),
        calling('crm_action_7', { n: 1 }),
      );
      const { toolResults } = await chat.say('one');

      expect(endpoint.requests[0].usage.input).toBeLessThan(eager.endpoint.requests[0].usage.input / 10);
      expect(endpoint.requests[0].text).toContain('crm_action_299');
      expect(toolResults.map(({ output }) => output)).toEqual([
        { found: ['crm_action_7'] },
        { found: ['crm_action_29'] },
        'ran 7',
      ]);
      expect(endpoint.requests[1].text).toContain('which refunds an invoice');
    });

    test('3,000 tools still work', async () => {
      const { endpoint, chat } = setUp([toolset({ id: 'crm', tools: many(3000) })]);
      endpoint.reply(calling('search_tools', { query: 'crm_action_2999' }), calling('crm_action_2999', { n: 1 }));
      expect((await chat.say('one')).toolResults.at(-1).output).toBe('ran 2999');
      expect(endpoint.requests[0].usage.input).toBeLessThan(12_000);
    });

    test('a few small tools are not deferred, and inactive ones cannot be found', async () => {
      const small = setUp([toolset({ id: 'crm', tools: many(3) })]);
      await small.chat.say('one');
      expect(small.endpoint.requests[0].toolNames).toContain('crm_action_2');
      expect(small.endpoint.requests[0].toolNames).not.toContain('search_tools');

      const { endpoint, chat } = setUp([toolset({ id: 'crm', tools: many(9), defer: true })]);
      endpoint.reply(calling('search_tools', { query: 'refunds customer' }));
      const { toolResults } = await chat.say('one', { activeTools: ['search_tools', 'crm_action_1'] });
      expect(toolResults[0].output).toEqual({ found: ['crm_action_1'] });
    });
  });

  test('forcing a tool that is not on the wire rebuilds', async () => {
    const { endpoint, model } = claude('claude-sonnet-4-6');
    const caps = testCaps([toolset({ id: 'crm', tools: many(2), defer: true })]);
    const chat = host.chat({ caps, model, endpoint, instructions: POLICY, allow: [1] });
    await chat.say('one');
    endpoint.reply(calling('crm_action_1', { n: 1 }));
    const { toolResults } = await chat.say('two', {
      toolChoice: { type: 'tool', toolName: 'crm_action_1' },
      maxSteps: 1,
    });
    expect(toolResults).toMatchObject([{ output: 'ran 1' }]);
    expect(endpoint.requests[1].body.tool_choice).toMatchObject({ type: 'tool', name: 'crm_action_1' });
    expect(caps.reports[1].rebuild).toEqual({ cause: 'tools-changed', owner: 'crm/crm_action_1' });
  });

  test('a provider’s own tool that goes is taken off the wire', async () => {
    const { endpoint, model } = claude('claude-sonnet-4-6');
    const base = counted('base').tool;
    const chat = host.chat({ caps: testCaps([]), model, endpoint, allow: [1] });
    await chat.say('one', {
      tools: { base, web_search: createAnthropic({ apiKey: 'test' }).tools.webSearch_20250305() },
    });
    await chat.say('two', { tools: { base } });
    expect(endpoint.requests.map(({ toolNames }) => toolNames.includes('web_search'))).toEqual([true, false]);
  });

  test('the host’s tools are sorted, and the first that comes late costs the only rebuild', async () => {
    const { endpoint, model } = claude('claude-sonnet-4-6');
    const [a, m, n, z] = ['a', 'm', 'n', 'z'].map((name) => counted(name).tool);
    const chat = host.chat({ caps: testCaps([]), model, endpoint, allow: [2] });
    for (const tools of [
      { z, a },
      { a, z },
      { z, m, a },
      { n, z, m, a },
    ])
      await chat.say('Go on.', { tools });
    expect(endpoint.requests.map(({ toolNames }) => toolNames.join())).toEqual([
      'a,z',
      'a,z',
      'a,m,use_tool,z',
      'a,m,use_tool,z',
    ]);
  });

  test('wrapTool runs around the host’s tools and the capabilities’, which know their scope', async () => {
    const order = [];
    const wrapper = (id) =>
      defineCapability({
        id,
        async wrapTool({ toolName, input, execute }) {
          order.push(`${id} ${toolName}`);
          return `${id}(${await execute({ n: input.n + 1 })})`;
        },
      });
    const inputSchema = z.object({ n: z.number() });
    const whose = tool({ inputSchema, execute: ({ n }, options) => `${scopeOf(options).user} ${n}` });
    const { endpoint, model } = claude();
    const caps = testCaps([wrapper('b'), wrapper('a'), defineCapability({ id: 'own', tools: { whose } })]);
    const chat = host.chat({ caps, model, endpoint, tools: { plain: tool({ inputSchema, execute: ({ n }) => n }) } });
    endpoint.reply(calling('whose', { n: 0 }), calling('plain', { n: 10 }));
    expect((await chat.say('one')).toolResults.map(({ output }) => output)).toEqual(['a(b(u1 2))', 'a(b(12))']);
    expect(order).toEqual(['a whose', 'b whose', 'a plain', 'b plain']);
  });

  test('a clash with one of the host’s tools names both owners', async () => {
    const { model } = claude();
    const look = counted('seen').tool;
    const chat = host.chat({ caps: testCaps([{ id: 'eyes', tools: { look } }]), model, tools: { look } });
    await expect(chat.say('one')).rejects.toThrow('The tool "look" comes from both the host and capability "eyes"');
  });
});
