import { readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { fillMarkers } from '../markdown.ts';
import { featureTable } from './features.ts';
import { footprintTable } from './footprint.ts';
import { stepTable } from './steps.ts';

process.env.MASTRA_TELEMETRY_DISABLED = '1';

const { values } = parseArgs({ options: { only: { type: 'string' } } });
const only = new RegExp(values.only ?? '', 'i');
const progress = (label: string) => console.error(`Timing: ${label}`);

const sections = {
  steps: await stepTable(only, progress),
  features: await featureTable(only, progress),
  footprint: only.test('footprint') ? footprintTable(progress) : '',
  'cpu-machine': `Measured on ${cpus().length} cores of ${cpus()[0]?.model} with Node ${process.versions.node}.`,
};
console.log(Object.values(sections).join('\n\n'));

if (values.only === undefined) {
  const page = join(import.meta.dirname, '../../docs/benchmarks.md');
  writeFileSync(page, fillMarkers(readFileSync(page, 'utf8'), sections));
}
