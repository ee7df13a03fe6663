import { tool } from 'ai';
import { defineCapability, toolset } from 'capstan';
import type { Endpoint, LoggedRequest } from 'capstan/testing';
import { expect, onTestFinished, vi } from 'vitest';
import { z } from 'zod';
import { type Host, testCaps } from '../support/hosts.ts';

export interface Connection {
  endpoint: Endpoint;
  model: unknown;
  /** For a package that ignores the AI SDK's `reasoning`: the provider options that ask for an effort. */
  effortOptions?: (level: string) => object;
}

export type Step =
  | 'start'
  | 'part change'
  | 'reminder'
  | 'late tool'
  | 'removed tool'
  | 'deferred tool'
  | 'changed tool'
  | 'effort change'
  | 'revert'
  | 'back';

const prose = (subject: string, lines: number) =>
  Array.from({ length: lines }, (_, line) => `Line ${line} of ${subject} says what it has to say.`).join('\n');

/** Calls a tool as a model would: by name if it can, and otherwise through `use_tool`. */
export const callTool =
  (name: string, input: object = {}) =>
  ({ toolNames, blocks }: LoggedRequest) => ({
    reasoning: `After ${blocks.length} blocks, this needs ${name}.`,
    calls: [toolNames.includes(name) ? { name, input } : { name: 'use_tool', input: { name, input } }],
  });

/**
 * One conversation in which everything changes. It checks that the model and the host see what they should, and
 * returns the requests that each step sent to `main`.
 */
export async function runScenario(host: Host, main: Connection, fallback: Connection, options?: object) {
  // Packages warn of each piece of another provider's reasoning that they leave out.
  vi.stubGlobal('AI_SDK_LOG_WARNINGS', false);
  onTestFinished(() => void vi.unstubAllGlobals());
  const ran: string[] = [];
  const named = (name: string, description = `Runs ${name}.`) =>
    tool({
      description,
      inputSchema: z.object({ id: z.string().optional() }),
      execute() {
        ran.push(name);
        return prose(`the result of ${name}`, 30);
      },
    });
  const now = { mode: 'plan', reminder: undefined, tools: { lookup: named('lookup'), refund: named('refund') } };
  const caps = testCaps(
    [
      defineCapability({
        id: 'desk',
        instructions: () => [
          // Longer than the largest minimum of any route.
          { id: 'rules', content: prose('the rules', 420), dynamic: false },
          { id: 'mode', content: `Mode: ${now.mode}.`, dynamic: true },
        ],
        reminders: () => now.reminder,
        tools: () => now.tools,
      }),
      toolset({ id: 'archive', defer: true, tools: { restore: named('restore', 'Brings back an archived order.') } }),
    ],
    options,
  );
  const effort = (level: string) => ({ reasoning: level, providerOptions: main.effortOptions?.(level) });
  const chat = host.chat({ caps, model: main.model, instructions: 'You work at a help desk.', ...effort('medium') });
  const steps = {} as Record<Step, LoggedRequest[]>;

  async function step(name: Step, calls: ReturnType<typeof callTool>[] = [], settings?: object) {
    const from = main.endpoint.requests.length;
    main.endpoint.reply(...calls, { reasoning: `That is all for ${name}.`, text: `Done: ${name}.` });
    const turn = await chat.say(prose(`the question on ${name}`, 30), settings);
    expect(turn.text).toBe(`Done: ${name}.`);
    steps[name] = main.endpoint.requests.slice(from);
    return { seen: steps[name].at(-1)?.text ?? '', called: turn.toolCalls.map(({ toolName }) => toolName) };
  }
  const lastMode = (text: string) => text.match(/Mode: \w+/g)?.at(-1);

  await step('start', [callTool('lookup')]);

  now.mode = 'build';
  expect(lastMode((await step('part change')).seen)).toBe('Mode: build');

  now.reminder = 'Keep to the goal.';
  expect((await step('reminder', [callTool('lookup')])).seen).toContain(now.reminder);
  now.reminder = undefined;

  now.tools = { ...now.tools, ship: named('ship') };
  expect((await step('late tool', [callTool('ship', { id: '7' })])).called).toEqual(['ship']);

  now.tools = { lookup: now.tools.lookup, ship: now.tools.ship };
  await step('removed tool', [() => ({ calls: [{ name: 'refund', input: {} }] })]);

  const found = await step('deferred tool', [callTool('search_tools', { query: 'archived' }), callTool('restore')]);
  expect(found.called).toEqual(['search_tools', 'restore']);

  now.tools = { ...now.tools, lookup: named('lookup', 'Finds an order by its id.') };
  expect((await step('changed tool', [callTool('lookup')])).seen).toContain('Finds an order by its id.');

  const harder = effort('high');
  await step('effort change', [], harder);

  // A turn that is then taken back, together with the change that it carried.
  now.mode = 'review';
  main.endpoint.reply('Reviewed.');
  await chat.say('Review it.', harder);
  chat.revert();
  now.mode = 'build';
  expect((await step('revert', [], harder)).seen).not.toContain('Mode: review');

  now.mode = 'ship';
  fallback.endpoint.reply(callTool('ship'), 'Shipped.');
  await chat.say('Ship it.', { ...harder, model: fallback.model });
  expect(lastMode(fallback.endpoint.requests.at(-1)?.text ?? '')).toBe('Mode: ship');
  expect(lastMode((await step('back', [callTool('restore')], harder)).seen)).toBe('Mode: ship');

  expect(ran).toEqual(['lookup', 'lookup', 'ship', 'restore', 'lookup', 'ship', 'restore']);
  return { steps, reports: caps.reports };
}
