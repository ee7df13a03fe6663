import { tool } from 'ai';
import { toolset } from 'capstan';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';

const make = (extra = {}) => tool({ inputSchema: z.object({ amount: z.number() }), execute: () => 'ok', ...extra });
const tools = { get_order: make(), get_user: make(), refund: make() };

describe('toolset', () => {
  it.each([
    [{ prefix: 'crm' }, ['crm_get_order', 'crm_get_user', 'crm_refund']],
    [{ include: ['get_*'], exclude: ['*user'] }, ['get_order']],
    [{ include: ['g*_*r'] }, ['get_order', 'get_user']],
    [{ include: ['ref*fund', 'get.*'] }, []],
  ])('applies %j', (rules, names) => {
    expect(Object.keys(toolset({ id: 'crm', tools, ...rules }).tools)).toEqual(names);
  });

  it('refuses a misspelt or prefixed name in a rule', () => {
    expect(() => toolset({ id: 'crm', tools, approval: ['refnud'] })).toThrow('Did you mean "refund"?');
    expect(() => toolset({ id: 'crm', tools, prefix: 'crm', exclude: ['crm_refund'] })).toThrow('mean "refund"?');
    expect(() => toolset({ id: 'crm', tools, aproval: true })).toThrow('Did you mean "approval"?');
  });

  it("adds to a tool's own approval and never lifts it", async () => {
    const refund = make({ needsApproval: ({ amount }) => amount < 0 });
    const set = toolset({ id: 'crm', tools: { refund }, approval: ({ input }) => input.amount > 100 }).tools;
    const answers = await Promise.all([-1, 5, 500].map((amount) => set.refund.needsApproval({ amount }, {})));
    expect(answers).toEqual([true, false, true]);
  });

  it('filters by scope and keeps its tool objects', async () => {
    const filter = (name, { user }) => user === 'admin' || name !== 'refund';
    const crm = toolset({ id: 'crm', tools: () => ({ ...tools }), approval: true, filter });
    const [admin, guest] = [await crm.tools({ user: 'admin' }), await crm.tools({ user: 'guest' })];
    expect(Object.keys(guest)).toEqual(['get_order', 'get_user']);
    expect(admin.refund.needsApproval).toBe(true);
    expect(guest.get_order).toBe(admin.get_order);
  });
});
