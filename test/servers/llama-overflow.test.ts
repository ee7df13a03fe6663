import { tool } from 'ai';
import { compaction } from 'capstan';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { z } from 'zod';
import { hosts, testCaps } from '../support/hosts.ts';
import { type Llama, startLlama } from '../support/llama.ts';

const WINDOW = 16_384;
const TURNS = 30;

let llama: Llama;
beforeAll(async () => {
  llama = await startLlama({ context: WINDOW });
});
afterAll(() => llama?.stop());

/** Each turn reads one page, and together they fill the window three times over. */
function reader(host, list) {
  const pages: number[] = [];
  const read = tool({
    inputSchema: z.object({ page: z.number() }),
    execute({ page }) {
      pages.push(page);
      return `Page ${page} goes on and on. `.repeat(70);
    },
  });
  const { model, ...seen } = llama.scripted({
    replies({ blocks }) {
      const asked = blocks.findLast(({ role, text }) => role === 'tool' || /^Read page|Write a summary/m.test(text));
      if (asked.role === 'tool') return 'Read.';
      const page = /^Read page (\d+)\.$/.exec(asked.text)?.[1];
      return page ? { calls: [{ name: 'read', input: { page: Number(page) } }] } : 'The user has had pages read.';
    },
  });
  const chat = host.chat({ caps: testCaps(list), model, instructions: 'You read aloud.', tools: { read } });
  async function run() {
    for (let page = 0; page < TURNS; page++) expect((await chat.say(`Read page ${page}.`)).text).toBe('Read.');
  }
  return { ...seen, pages, run };
}

describe.each(hosts)('$name', (host) => {
  const everyPageOnce = Array.from({ length: TURNS }, (_, page) => page);

  test('learns the window from one real overflow, and carries on without running a tool twice', async () => {
    const { run, pages, errors } = reader(host, [compaction({ economize: false })]);
    await run();
    expect(pages).toEqual(everyPageOnce);
    expect(errors.map(({ message }) => message)).toEqual([expect.stringContaining('exceeds the available context')]);
  });

  test('never overflows a window that was stated', async () => {
    const { run, pages, errors } = reader(host, [compaction({ window: WINDOW })]);
    await run();
    expect(pages).toEqual(everyPageOnce);
    expect(errors).toEqual([]);
  });

  test("passes the server's error on without compaction()", async () => {
    await expect(reader(host, []).run()).rejects.toThrow(/exceeds the available context/);
  });
});
