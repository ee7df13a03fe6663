import { createOpenAI } from '@ai-sdk/openai';
import { openaiEndpoint } from 'capstan/testing';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { adjustable } from '../engine/support.ts';
import { claude, hosts, testCaps } from '../support/hosts.ts';
import { read, tools } from './support.ts';

const TARGETS = {
  'Claude with bound reasoning': () => claude('claude-opus-5-5'),
  'an older Claude': () => claude('claude-sonnet-4-6'),
  OpenAI() {
    const endpoint = openaiEndpoint();
    return { endpoint, model: createOpenAI({ apiKey: 'test', fetch: endpoint.fetch }).chat('gpt-5.6') };
  },
};

const wish = fc.record({
  type: fc.constantFrom('result', 'input', 'message', 'summary', 'flush'),
  at: fc.nat(40),
  urgency: fc.constantFrom('now', 'when-it-pays', 'when-free'),
});
const step = fc.record({
  calls: fc.nat(3),
  thinks: fc.boolean(),
  speaks: fc.boolean(),
  wishes: fc.array(wish, { maxLength: 3 }),
});

function proposal({ type, at, urgency }, messages) {
  const ids = messages.flatMap(({ content }) => content.flatMap(({ toolCallId }) => toolCallId ?? []));
  const place = at % (messages.length + 2);
  const target = { toolCallId: ids[at % ids.length] ?? 'none', text: `Edited ${at}.`, input: { edited: at } };
  return {
    type,
    urgency,
    ...target,
    ...(type === 'message' && { index: place }),
    ...(type === 'summary' && { before: place }),
  };
}

const cases = [hosts[0], hosts[3]].flatMap((host) => Object.keys(TARGETS).map((target) => ({ host, target })));

test.each(cases)('any history stays valid after any edits: $host.name, $target', async ({ host, target }) => {
  let edited = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 1, maxLength: 12, size: 'max' }), async (steps) => {
      const { endpoint, model } = TARGETS[target]();
      const mode = adjustable('mode', '');
      const editor = {
        id: 'editor',
        edits: ({ messages }) => steps[endpoint.requests.length]?.wishes.map((it) => proposal(it, messages)),
      };
      const caps = testCaps([editor, mode, adjustable('nudge', 'Stay on task.', 'reminders')]);
      const chat = host.chat({ caps, model, tools });
      endpoint.reply(
        ...steps.map(({ calls, thinks, speaks }, at) => () => {
          mode.value = `Mode: ${at % 3}.`;
          return {
            reasoning: thinks ? `Thought ${at}.` : undefined,
            text: speaks || calls === 0 ? `Said ${at}.` : undefined,
            calls: Array.from({ length: calls }, (_, n) => read(`r${n}`, 30).calls[0]),
          };
        }),
      );
      while (endpoint.requests.length <= steps.length) await chat.say(`Turn at ${endpoint.requests.length}.`);

      expect(endpoint.requests.flatMap(({ refusal }) => refusal ?? [])).toEqual([]);
      expect(JSON.stringify(chat.messages)).not.toMatch(/edited/i);
      expect(caps.warnings).toEqual([]);
      for (const { body } of endpoint.requests) {
        const replies = body.messages.filter(({ role, content }) => role === 'assistant' && Array.isArray(content));
        expect(replies.filter(({ content }) => content.every(({ type }) => type === 'thinking'))).toEqual([]);
      }
      if (/edited/i.test(endpoint.requests.at(-1).text)) edited++;
    }),
    { seed: 5, numRuns: Number(process.env.RUNS ?? (host.framework === 'mastra' ? 15 : 60)) },
  );
  expect(edited).toBeGreaterThan(5);
});
