import { expect, test } from 'vitest';
import { measure } from '../../bench/billing/measure.ts';
import { llamaPlanFor } from '../../bench/billing/plan.ts';
import { bundledWorkload } from '../../bench/billing/workload.ts';

test("by llama.cpp's own count, Capstan has under half as many tokens evaluated as the documented AI SDK", async () => {
  const [capstan, documented] = llamaPlanFor(bundledWorkload('support'), { sessions: 2, turns: 3 });
  const ours = await measure(capstan);
  const theirs = await measure(documented);
  const evaluated = ({ served }) => served.input - served.cached;

  expect([ours.outcome.steps, theirs.outcome.steps]).toEqual([8, 8]);
  expect(evaluated(ours)).toBeLessThan(evaluated(theirs) / 2);
  // A smaller prompt alone would not do this: each request is mostly read from the one before.
  expect(ours.served.cached / ours.served.input).toBeGreaterThan(0.75);
}, 300_000);
