import { tool } from 'ai';
import { defineCapability } from 'capstan';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { hosts, testCaps } from '../support/hosts.ts';
import { connect, connectRouter } from './providers.ts';

const instructions = 'Follow the rules of the house. '.repeat(200);
const named = (description: string) => tool({ description, inputSchema: z.object({}), execute: () => 'Done.' });

describe.each(hosts)('$name', (host) => {
  test("OpenAI is told a late tool's every definition, and the earlier ones stay as they were", async () => {
    const { endpoint, model } = connect('OpenAI Responses', 'gpt-5.6');
    let tools = { a: named('A.') };
    const caps = testCaps([defineCapability({ id: 'kit', tools: () => tools })]);
    const chat = host.chat({ caps, model, endpoint, instructions });
    await chat.say('Hi');
    for (const description of ['First form.', 'Second form.', 'Third form.']) {
      tools = { ...tools, b: named(description) };
      await chat.say('Again');
      expect(
        endpoint.requests
          .at(-1)
          .text.match(/\w+ form\./g)
          .at(-1),
      ).toBe(description);
    }
  });

  test("OpenAI is told a new definition of the host's own tool, with no capability that has tools", async () => {
    const { endpoint, model } = connect('OpenAI Responses', 'gpt-5.6');
    const chat = host.chat({ caps: testCaps(), model, endpoint, instructions, allow: [2] });
    await chat.say('Hi', { tools: { a: named('Old form.') } });
    await chat.say('Hi', { tools: { a: named('Old form.'), b: named('B.') } });
    await chat.say('Hi', { tools: { a: named('New form.'), b: named('B.') } });
    expect(endpoint.requests[1].toolNames).toEqual(expect.arrayContaining(['a', 'b']));
    expect(endpoint.requests[2].text.match(/\w+ form\./g).at(-1)).toBe('New form.');
  });

  test.each([
    ['auto', { type: 'allowed_tools', mode: 'auto' }],
    ['required', { type: 'allowed_tools', mode: 'required' }],
    ['none', 'none'],
    [
      { type: 'tool', toolName: 'a' },
      { type: 'function', name: 'a' },
    ],
  ])("OpenAI's allow-list keeps the meaning of toolChoice %j", async (toolChoice, sent) => {
    const { endpoint, model } = connect('OpenAI Responses', 'gpt-5.2');
    const tools = { a: named('A.'), b: named('B.') };
    const chat = host.chat({ caps: testCaps(), model, endpoint, instructions, tools });
    await chat.say('Hi');
    if (toolChoice !== 'none') endpoint.reply({ calls: [{ name: 'a', input: {} }] });
    await chat.say('Again', { activeTools: ['a'], toolChoice, maxSteps: 1 });
    expect(endpoint.requests[1].body).toMatchObject({ tool_choice: sent });
    if (toolChoice !== 'none' && !toolChoice.toolName) expect(endpoint.requests[1].toolNames).not.toContain('b');
  });

  test.each([
    ['Anthropic', 'claude-opus-5-5', (effort) => ({ anthropic: { effort } })],
    ['Vertex Anthropic', 'claude-opus-5-5', (effort) => ({ googleVertex: { effort } })],
    ['Azure Responses', 'gpt-6-sol', (reasoningEffort) => ({ azure: { reasoningEffort } })],
  ])(
    'an effort in the options of %s travels in a message once it has been named',
    async (provider, modelId, options) => {
      const { endpoint, model } = connect(provider, modelId);
      const chat = host.chat({ caps: testCaps(), model, endpoint, instructions });
      await chat.say('Hi');
      for (const level of ['low', 'max', 'low']) {
        await chat.say('Again', { providerOptions: options(level) });
        const { input, messages = input } = endpoint.requests.at(-1).body;
        expect(
          JSON.stringify(messages)
            .match(/"effort":"\w+"/g)
            .at(-1),
        ).toBe(`"effort":"${level}"`);
      }
      expect(endpoint.requests.slice(2).map(({ repaid }) => repaid)).toEqual([0, 0]);
    },
  );

  test.runIf(host.framework === 'mastra')("a `reasoning` that Mastra's router ignores stays ignored", async () => {
    const { endpoint, model } = connectRouter('anthropic/claude-opus-5-5');
    const chat = host.chat({ caps: testCaps(), model, endpoint, instructions });
    await chat.say('Hi', { reasoning: 'low' });
    await chat.say('Again', { reasoning: 'max' });
    expect(JSON.stringify(endpoint.requests[1].body)).not.toContain('effort');
  });
});
