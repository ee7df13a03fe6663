import { capstanCost, capstanRows, completed, type Row, tableOf, workloadsOf } from './results.ts';
import { aiSdkTuned, type Policy, type Setup } from './setups.ts';
import { isChats } from './workload.ts';

interface Target {
  policy: Policy;
  atMost: number;
  against: keyof typeof RIVALS;
}

const RIVALS = {
  'every documented peer': ({ group }) => group === 'documented',
  'the tuned peers': ({ group }) => group === 'tuned',
  'the tuned AI SDK': ({ name }) => name === aiSdkTuned.name,
  'the limit': ({ group }) => group === 'limit',
} satisfies Record<string, (setup: Setup) => boolean>;

const FOR_CHATS: Target[] = [
  { policy: 'defaults', atMost: 0.5, against: 'every documented peer' },
  { policy: 'defaults', atMost: 0.6, against: 'the tuned peers' },
  { policy: 'defaults', atMost: 1.1, against: 'the limit' },
];

const FOR_A_LONG_SESSION: Target[] = [
  { policy: 'keeps 6k', atMost: 0.5, against: 'every documented peer' },
  { policy: 'keeps 6k', atMost: 0.5, against: 'the tuned peers' },
  { policy: 'defaults', atMost: 0.9, against: 'the tuned AI SDK' },
  { policy: 'no compaction', atMost: 1.05, against: 'the limit' },
];

export interface Verdict {
  run: string;
  target: string;
  /** On the AI SDK, then on Mastra. */
  measured: string;
  met: boolean;
}

/** Judges each target whose rows are there, on the dearer host and against the cheapest rival. */
export function judge(rows: readonly Row[]): Verdict[] {
  return workloadsOf(rows).flatMap((workload) => {
    const table = tableOf(rows, workload, 'anthropic');
    const verdicts = (isChats(workload) ? FOR_CHATS : FOR_A_LONG_SESSION).flatMap(({ policy, atMost, against }) => {
      const ours = capstanRows(table, policy);
      const rivals = table.filter((row) => RIVALS[against](row.setup) && completed(row));
      if (ours.length === 0 || rivals.length === 0) return [];
      const cheapest = Math.min(...rivals.map(({ outcome }) => outcome.cost));
      return {
        run: `${workload.name}, ${policy}`,
        target: `at most ${atMost.toFixed(2)} of ${against}`,
        measured: ours.map((row) => (completed(row) ? (row.outcome.cost / cheapest).toFixed(3) : 'refused')).join(', '),
        met: (capstanCost(table, policy) ?? Number.POSITIVE_INFINITY) <= atMost * cheapest,
      };
    });

    const bound = tableOf(rows, workload, 'binding').filter(({ setup }) => setup.group === 'capstan');
    if (bound.length === 0) return verdicts;
    const refusals = bound.reduce((sum, { outcome }) => sum + outcome.refusals, 0);
    const measured = `${refusals} refusals in ${bound.length} runs`;
    const run = `${workload.name}, bound reasoning`;
    return [...verdicts, { run, target: 'completes with no refusal', measured, met: refusals === 0 }];
  });
}
