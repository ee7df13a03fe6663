import { tool } from 'ai';
import { capabilities, codeMode, defineCapability, mcp, scopeOf, toolset } from 'capstan';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { reference } from '../mcp/fixtures/direct.ts';
import { claude, hosts, testCaps } from '../support/hosts.ts';

const orders = tool({
  description: 'Lists orders.',
  inputSchema: z.object({ page: z.number() }),
  execute: ({ page }) => [{ total: page * 10, note: 'bulky text' }],
});

describe.each(hosts)('$name', (host) => {
  function setUp(options, settings = {}) {
    const { endpoint, model } = claude();
    const chat = host.chat({ caps: testCaps([codeMode(options)]), model, endpoint, ...settings });
    async function run(code, overrides?) {
      endpoint.reply({ calls: [{ name: 'run_code', input: { code } }] }, 'Done.');
      return (await chat.say('Go on.', overrides)).toolResults[0];
    }
    return { endpoint, run };
  }

  it('shows the model only what the code returns, and gives code only its own tools', async () => {
    const { endpoint, run } = setUp({ tools: { orders } }, { tools: { secret: orders } });
    const sum =
      'let sum = 0; for (const page of [1, 2]) sum += (await tools.orders({ page }))[0].total; return { sum }';
    expect((await run(sum)).output).toEqual({ sum: 30 });
    expect(await run('await tools.secret({ page: 1 })')).toMatchObject({ isError: true });
    const last = endpoint.requests.at(-1);
    expect(last.text).toContain('tools.orders({page:number}) // Lists orders.');
    expect(last.text).not.toContain('bulky');
    expect(last.toolNames).not.toContain('orders');
  });

  it('ends an endless loop and a memory bomb as tool errors', async () => {
    const loop = await setUp({ timeoutMs: 500 }).run('for (;;);');
    expect(loop).toMatchObject({ isError: true, output: expect.stringContaining('500 ms') });
    const bomb = await setUp({}).run('const all = []; for (;;) all.push(new Uint8Array(1e6))');
    expect(bomb).toMatchObject({ isError: true, output: expect.stringContaining('64 MB') });
  });

  it('appends tools that come and go', async () => {
    let tools = {};
    const { endpoint, run } = setUp({ tools: toolset({ id: 'shop', tools: () => tools }) });
    const code = 'return (await tools.orders({ page: 1 })).length';
    expect((await run(code)).isError).toBe(true);
    tools = { orders };
    expect((await run(code)).output).toBe(1);
    expect(endpoint.requests.at(-1).text).toContain('Lists orders.');
    tools = {};
    expect((await run(code)).isError).toBe(true);
  });

  it("keeps a wrapped capability's hooks and state", async () => {
    const note = tool({
      inputSchema: z.object({ text: z.string() }),
      execute: ({ text }, options) => scopeOf(options).state.session.set('note', text),
    });
    const instructions = async ({ state }) => `Note: ${await state.session.get('note')}.`;
    const notes = defineCapability({ id: 'notes', tools: { note }, instructions });
    const { endpoint, run } = setUp({ tools: [capabilities([notes]), { orders }] }, { branches: true });
    await run('await tools.note({ text: "oa" + "ts" })');
    expect(endpoint.requests.at(-1).text).toContain('Note: oats.');
    await run('await tools.note({ text: "ry" + "e" })', { transient: true });
    await run('return 1');
    expect(endpoint.requests.at(-1).text).not.toContain('Note: rye.');
  });

  it('runs nested calls inside wrapTool, also that of a class instance', async () => {
    class Guard {
      id = 'guard';
      #lastPage = 2;
      wrapTool({ toolName, input, execute }) {
        if (toolName === 'orders' && input.page > this.#lastPage) throw new Error('Not that far.');
        return execute();
      }
    }
    const { run } = setUp({ tools: [{ orders }, new Guard()] });
    expect((await run('return (await tools.orders({ page: 2 }))[0].total')).output).toBe(20);
    expect((await run('await tools.orders({ page: 3 })')).output).toContain('Not that far.');
  });

  it('wraps MCP servers', async () => {
    const servers = { demo: { ...reference('everything'), approval: ['get-env'] } };
    const { endpoint, run } = setUp({ tools: mcp({ servers, startupWaitMs: 25_000 }) });
    const weather = 'return typeof (await tools["demo_get-structured-content"]({ location: "Chicago" })).data.humidity';
    expect((await run(weather)).output).toBe('number');
    expect((await run('await tools["demo_get-env"]()')).output).toContain('approval');
    const [{ text, body }] = endpoint.requests;
    expect(text).toMatch(/data:\{conditions:string/);
    expect(text).toContain('MCP server demo:');
    expect(JSON.stringify(body.system)).not.toContain('demo_');
  });
});
