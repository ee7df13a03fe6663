import type { Report } from 'capstan';
import { exampleModel } from '../support/model.ts';

export const questions = ['My new helmet is too small. Can I swap it for an L?', 'Will it take a rear light?'];

export const model = exampleModel(
  { calls: [{ name: 'load_skill', input: { name: 'returns' } }] },
  {
    calls: [
      { name: 'stock_count', input: { item: 'helmet L' } },
      { name: 'remember', input: { text: 'Wears a size L helmet.' } },
    ],
  },
  'Yes, we have four in L. Bring yours back in its box within 30 days.',
  { calls: [{ name: 'delegate', input: { agent: 'mechanic', task: 'Does a rear light fit on a helmet?' } }] },
  'Any light with a strap fits through the rear vents.',
  'Yes, any light with a strap will fit.',
);

export function onReport({ agent, usage }: Report) {
  console.log(`  (${agent}: ${usage?.read} of ${usage?.input} input tokens came from the cache)`);
}
