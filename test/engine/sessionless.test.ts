import { tool } from 'ai';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { claude, hosts, testCaps } from '../support/hosts.ts';
import { adjustable, POLICY, repaid } from './support.ts';

const replies = ({ index }) => ({ reasoning: `Thought ${index}.`, text: `Reply ${index}.` });
const tools = { move: tool({ inputSchema: z.object({ from: z.string(), to: z.string() }), execute: () => 'moved' }) };

describe.each(hosts)('without a session, on $name', (host) => {
  function setUp(modelId, list, options) {
    const { endpoint, model } = claude(modelId, { replies });
    const caps = testCaps(list);
    const chat = host.chat({ caps, model, endpoint, tools, instructions: POLICY, session: undefined, ...options });
    endpoint.reply({ reasoning: 'First.', calls: [{ name: 'move', input: { to: 'b', from: 'a' } }] });
    return { endpoint, chat };
  }

  test.each(['claude-opus-5-5', 'claude-sonnet-4-6'])('turns keep their reasoning and cache (%s)', async (modelId) => {
    const { endpoint, chat } = setUp(modelId, []);
    for (const text of ['one', 'two', 'three']) await chat.say(text);
    expect(JSON.stringify(endpoint.requests[3].body)).toMatch(/First\..*Thought 1\..*Thought 2\./);
    if (modelId === 'claude-opus-5-5') expect(repaid(endpoint)).toEqual([0, 0, 0, 0]);
    expect(endpoint.requests[2].usage.read).toBeGreaterThan(POLICY.length / 4);
  });

  test('reasoning that a changed prompt has voided is dropped once it is refused', async () => {
    const { endpoint, chat } = setUp('claude-opus-5-5', [], { refused: [2], allow: [3] });
    await chat.say('one');
    expect((await chat.say('two', { instructions: `${POLICY} Be brief.` })).text).toBe('Reply 3.');
    expect(endpoint.requests[3].text).not.toContain('First.');
  });

  test('with parts that vary, it is dropped without risking a refusal', async () => {
    const mode = adjustable('mode', 'Mode: plan.');
    const { endpoint, chat } = setUp('claude-opus-5-5', [mode], { allow: [2] });
    await chat.say('one');
    mode.value = 'Mode: build.';
    await chat.say('two');
    expect(endpoint.requests).toHaveLength(3);
  });
});
