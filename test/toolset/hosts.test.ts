import { tool } from 'ai';
import { toolset } from 'capstan';
import { describe, expect, it, vi } from 'vitest';
import { z } from 'zod';
import { claude, hosts, testCaps } from '../support/hosts.ts';

describe.each(hosts)('$name', (host) => {
  function setUp(rules) {
    const execute = vi.fn(() => 'Refunded.');
    const refund = tool({ inputSchema: z.object({ amount: z.number() }), execute });
    const { endpoint, model } = claude();
    const caps = testCaps([toolset({ id: 'crm', prefix: 'crm', tools: { refund }, ...rules })]);
    const refundOf = (amount) => ({ calls: [{ name: 'crm_refund', input: { amount } }] });
    return { execute, endpoint, refundOf, chat: host.chat({ caps, model, endpoint }) };
  }

  it('holds the calls that the approval rule picks', async () => {
    const { execute, endpoint, refundOf, chat } = setUp({ approval: ({ input }) => input.amount > 100 });
    endpoint.reply(refundOf(5), refundOf(500), 'Done.');
    const { approvals } = await chat.say('Refund both.');
    expect(execute).toHaveBeenCalledTimes(1);
    await chat.approve(approvals[0].id);
    expect(execute).toHaveBeenCalledTimes(2);
  });

  it('stops running a tool once the filter drops it', async () => {
    const { execute, endpoint, refundOf, chat } = setUp({ filter: (_, { context }) => context.role === 'admin' });
    endpoint.reply(refundOf(5), 'Done.', refundOf(5), 'Done.');
    await chat.say('Refund.', { context: { role: 'admin' } });
    const { toolResults } = await chat.say('Again.', { context: { role: 'guest' } });
    expect(toolResults).toMatchObject([{ isError: true }]);
    expect(execute).toHaveBeenCalledTimes(1);
  });
});
