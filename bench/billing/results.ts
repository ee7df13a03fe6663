import type { Measurement } from './measure.ts';
import { policiesFor, type Rules, type Run } from './plan.ts';
import { capstanOn, HOSTS, type Policy } from './setups.ts';
import type { Workload } from './workload.ts';

export type Figures = Omit<Measurement, 'charges'>;
export type Row = Run & Figures;

export const completed = ({ outcome }: Row): boolean => outcome.stoppedAt === undefined;

export const tableOf = (rows: readonly Row[], { name }: Workload, rules: Rules): Row[] =>
  rows.filter((row) => row.workload.name === name && row.rules === rules);

export const workloadsOf = (rows: readonly Row[]): Workload[] => [
  ...new Map(rows.map(({ workload }) => [workload.name, workload])).values(),
];

export function capstanRows(table: readonly Row[], policy: Policy): Row[] {
  const names = HOSTS.map((host) => capstanOn(host, policy).name);
  return table.filter(({ setup }) => names.includes(setup.name));
}

/** Capstan's cost on the dearer of its hosts, by default under the policy that peers are compared with. */
export function capstanCost(table: readonly Row[], policy?: Policy): number | undefined {
  const rows = table[0] ? capstanRows(table, policy ?? policiesFor(table[0].workload)[0]) : [];
  return rows.length > 0 && rows.every(completed) ? Math.max(...rows.map(({ outcome }) => outcome.cost)) : undefined;
}

export const thousands = (tokens: number, digits = 0): string =>
  `${(tokens / 1000).toLocaleString('en', { minimumFractionDigits: digits, maximumFractionDigits: digits })}k`;
