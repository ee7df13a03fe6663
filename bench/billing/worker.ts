import { inspect } from 'node:util';
import { measure } from './measure.ts';
import type { Run } from './plan.ts';

process.on('message', async (run: Run) => {
  process.send?.(await measure(run).catch((error) => ({ error: inspect(error, { depth: 1, maxStringLength: 500 }) })));
});
process.on('disconnect', () => process.exit());
