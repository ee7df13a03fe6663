import { execSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { fillMarkers } from '../markdown.ts';
import { chartOf } from './chart.ts';
import { llamaPlanFor, planFor, type Run } from './plan.ts';
import { runAll } from './pool.ts';
import type { Charge } from './replay.ts';
import { type Figures, type Row, thousands } from './results.ts';
import { sectionsOf } from './tables.ts';
import { bundledWorkload, readWorkload } from './workload.ts';

const inRepository = (path: string) => join(import.meta.dirname, '../..', path);
const SAVED = inRepository('bench/results/billing.json');

export interface BillingOptions {
  /** Recordings to replay in place of the bundled ones. */
  workload?: string[] | undefined;
  /** Runs only the ids that match. The rest of their tables comes from the last full run. */
  only?: string | undefined;
  /** A folder for one CSV file a run, with a line for each request. */
  trace?: string | undefined;
}

/** Only a full run with no failure rewrites the results and the docs. Gives false if a run failed. */
export async function billing({ workload: files, only, trace }: BillingOptions): Promise<boolean> {
  const plan = files ? files.map(readWorkload).flatMap(planFor) : bundledPlan();
  const pattern = new RegExp(only ?? '', 'i');
  const chosen = plan.filter(({ id }) => pattern.test(id));
  if (chosen.length === 0) throw new Error(`--only ${only} matches no run. Ids look like "${plan[0]?.id}".`);
  if (chosen.some(({ setup }) => setup.framework === 'deepagents')) installPeers();

  const started = performance.now();
  const figures = new Map(only && !files && existsSync(SAVED) ? readSaved() : []);
  let done = 0;
  let failed = 0;
  await runAll(chosen, ({ id }, finished, ms) => {
    const progress = `[${++done}/${chosen.length}] ${id} (${(ms / 1000).toFixed(0)} s):`;
    if ('error' in finished) {
      failed++;
      figures.delete(id);
      return console.error(progress, 'FAILED\n', finished.error);
    }
    const { charges, ...rest } = finished;
    figures.set(id, rest);
    console.error(progress, rest.outcome.stoppedAt ? 'refused' : thousands(rest.outcome.cost));
    if (trace) writeTrace(trace, id, charges);
  });

  const rows = plan
    .filter((run) => chosen.some(({ workload, rules }) => workload === run.workload && rules === run.rules))
    .flatMap((run): Row[] => {
      const known = figures.get(run.id);
      return known ? [{ ...run, ...known }] : [];
    });
  const sections = sectionsOf(rows);
  const report = Object.values(sections).filter(Boolean).join('\n\n');
  console.log(`\n${report}\n`);
  if (rows.length > chosen.length - failed)
    console.log('Rows that --only left out are from bench/results/billing.json.');
  if (failed > 0) console.error(`${failed} of ${chosen.length} runs failed, so nothing was written.`);
  if (failed > 0 || only || files) return failed === 0;

  writeFileSync(SAVED, `${JSON.stringify(Object.fromEntries(rows.map(({ id }) => [id, figures.get(id)])), null, 2)}\n`);
  writeFileSync(
    inRepository('bench/results/billing.md'),
    `<!-- Written by npm run bench. Billing is emulated. -->\n\n${report}\n`,
  );
  writeFileSync(inRepository('bench/results/billing.svg'), chartOf(rows));
  const page = inRepository('docs/benchmarks.md');
  const machine = describeRun(performance.now() - started);
  writeFileSync(page, fillMarkers(readFileSync(page, 'utf8'), { ...sections, machine }));
  console.log('Wrote bench/results/ and docs/benchmarks.md.');
  return true;
}

function bundledPlan(): Run[] {
  const support = bundledWorkload('support');
  const hasLlama = !spawnSync(process.env.LLAMA_SERVER || 'llama-server', ['--version']).error;
  if (!hasLlama) console.error('Skipping the llama.cpp check: put llama-server on the PATH, or set LLAMA_SERVER.');
  return [...(hasLlama ? llamaPlanFor(support) : []), ...planFor(support), ...planFor(bundledWorkload('coding'))];
}

const readSaved = () => Object.entries<Figures>(JSON.parse(readFileSync(SAVED, 'utf8')));

function installPeers(): void {
  const cwd = inRepository('bench/peers');
  if (spawnSync('npm ls', { cwd, shell: true }).status === 0) return;
  console.error('Installing deepagents in bench/peers.');
  execSync('npm ci --ignore-scripts --no-audit --no-fund', { cwd, stdio: ['ignore', 'ignore', 'inherit'] });
}

function writeTrace(folder: string, id: string, charges: Charge[]): void {
  const lines = charges.map(({ at, kind, usage: { input, read, written, output }, repaid, cost }) =>
    [new Date(at).toISOString(), kind, input, read, written, output, repaid, Math.round(cost)].join(),
  );
  mkdirSync(folder, { recursive: true });
  const csv = ['at,kind,input,read,written,output,repaid,cost', ...lines, ''].join('\n');
  writeFileSync(join(folder, `${id.replace(/\W+/g, '-')}.csv`), csv);
}

function describeRun(ms: number): string {
  const version = (folder: string) => (name: string) =>
    `\`${name}\` ${JSON.parse(readFileSync(inRepository(`${folder}/node_modules/${name}/package.json`), 'utf8')).version}`;
  const packages = [
    ...['ai', '@mastra/core', '@mastra/memory'].map(version('.')),
    version('bench/peers')('deepagents'),
  ];
  const machine = `${cpus().length} cores of ${cpus()[0]?.model.trim()} with Node ${process.versions.node}`;
  return `Run with ${packages.join(', ')}.\nIt took ${Math.round(ms / 60_000)} minutes on ${machine}.`;
}
