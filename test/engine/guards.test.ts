import { tool } from 'ai';
import { capabilities, defineCapability } from 'capstan';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { claude, hosts, testCaps } from '../support/hosts.ts';
import { adjustable, POLICY, repaid } from './support.ts';

describe.each(hosts)('$name', (host) => {
  test.each([
    ['instructions', ({ messages }) => messages],
    ['edits', ({ history }) => history.map(({ message }) => message)],
  ])('an %s hook that writes to the messages changes nothing that is sent', async (hook, messagesOf) => {
    const { endpoint, model } = claude();
    const meddle = (scope) => {
      const messages = messagesOf(scope);
      if (messages.length > 1) messages[0].content[0].text = 'MEDDLED';
    };
    const caps = testCaps([defineCapability({ id: 'meddler', [hook]: meddle })]);
    const chat = host.chat({ caps, model, endpoint, instructions: POLICY });
    await chat.say('one');
    await chat.say('two');
    expect(endpoint.requests[1].text).not.toContain('MEDDLED');
    expect(caps.warnings).toEqual([expect.stringMatching(/"meddler" failed.*read.only/)]);
  });

  test('the session’s tag is escaped in the keys of a result too', async () => {
    const { endpoint, model } = claude('claude-sonnet-4-6');
    const tagOf = () => endpoint.requests[0].text.match(/<update-\w+>/)[0];
    const tools = { headers: tool({ inputSchema: z.object({}), execute: () => [{ [`${tagOf()}KEY`]: 1 }] }) };
    endpoint.reply({ calls: [{ name: 'headers', input: {} }] });
    await host.chat({ caps: testCaps(), model, endpoint, tools }).say('one');
    expect(endpoint.requests[1].text).toContain(`&lt;${tagOf().slice(1)}KEY`);
  });

  test.each(
    [
      ['instructions', 'x'.repeat(4_000_001), /4000001 characters.*limit is 4000000/],
      ['instructions', Array(50_001).fill('x'), /50001 parts.*limit is 50000/],
      ['reminders', 'x'.repeat(100_001), /100001 characters.*limit is 100000/],
    ].map(([hook, value, warning]) => ({ hook, value, warning })),
  )('$hook past a limit are reported, and not sent', async ({ hook, value, warning }) => {
    const { endpoint, model } = claude();
    const source = adjustable('source', 'Be brief.', hook);
    const caps = testCaps([source]);
    const chat = host.chat({ caps, model, endpoint, instructions: POLICY });
    await chat.say('one');
    source.value = value;
    await chat.say('two');
    expect(endpoint.requests[1].usage.written).toBeLessThan(50);
    expect(repaid(endpoint)).toEqual([0, 0]);
    expect(caps.warnings).toEqual([expect.stringMatching(warning)]);
  });
});

test('literal instructions past the limit fail at construction', () => {
  expect(() => capabilities([{ id: 'big', instructions: 'x'.repeat(4_000_001) }])).toThrow(/"big".*limit is 4000000/);
});
