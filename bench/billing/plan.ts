import type { providers } from './providers.ts';
import {
  aiSdkDocumented,
  aiSdkTuned,
  capstanOn,
  deepagents,
  HOSTS,
  limit,
  mastraDocumented,
  mastraTuned,
  type Policy,
  type Setup,
  stretched,
} from './setups.ts';
import { isChats, shorten, type Workload } from './workload.ts';

/** The rules that a table is run under. */
export type Rules = keyof typeof providers | 'calm' | 'llama';

export interface Run {
  /** `<workload>/<rules>/<set-up>`, which `--only` matches. */
  id: string;
  workload: Workload;
  rules: Rules;
  setup: Setup;
}

const runs = (workload: Workload, rules: Rules, setups: Setup[]): Run[] =>
  setups.map((setup) => ({ id: `${workload.name}/${rules}/${setup.name}`, workload, rules, setup }));

/** The first is the one that peers are compared with. */
export const policiesFor = (workload: Workload): [Policy, ...Policy[]] =>
  isChats(workload) ? ['defaults'] : ['keeps 6k', 'defaults', 'no compaction'];

export function planFor(workload: Workload): Run[] {
  const policies = policiesFor(workload);
  const everyCapstan = policies.flatMap((policy) => HOSTS.map((host) => capstanOn(host, policy)));
  const leadingCapstan = HOSTS.map((host) => capstanOn(host, policies[0]));
  const peers = [aiSdkDocumented, mastraDocumented, aiSdkTuned, mastraTuned];
  // Every table has the cheapest peer that its rules allow, which in a long session keeps as little as Capstan.
  const short = isChats(workload) ? [] : (['keeps 6k'] as const);
  const cheapest = stretched(aiSdkTuned, 'deferral', ...short);
  const dropping = [stretched(cheapest, 'drop_block'), stretched(mastraTuned, 'deferral', 'drop_block')];
  const elsewhere = [...leadingCapstan, ...peers, ...short.map((extra) => stretched(aiSdkTuned, extra)), limit];
  const bestShots = [
    ...[aiSdkDocumented, mastraDocumented, deepagents].map((peer) => stretched(peer, 'deferral')),
    ...[aiSdkTuned, mastraTuned].flatMap((peer) => [
      stretched(peer, '1h'),
      stretched(peer, 'deferral'),
      stretched(peer, 'deferral', '1h'),
    ]),
    ...(isChats(workload) ? [] : [cheapest, stretched(mastraTuned, 'deferral', 'lean observer')]),
  ];
  return [
    ...runs(workload, 'anthropic', [...everyCapstan, deepagents, ...peers, ...bestShots, limit]),
    ...runs(workload, 'calm', [...leadingCapstan, deepagents, ...peers, cheapest, limit]),
    ...runs(workload, 'binding', [...everyCapstan, ...peers, ...dropping, limit]),
    ...runs(workload, 'openai', elsewhere),
    ...runs(workload, 'implicit', elsewhere),
  ];
}

/** Short, since the server really reads each token, and its tiny model takes a byte for one. */
export const llamaPlanFor = (workload: Workload, limits = { sessions: 2, turns: 5 }): Run[] =>
  runs(
    shorten(workload, limits),
    'llama',
    [capstanOn('AI SDK', 'no compaction'), aiSdkDocumented, aiSdkTuned].map(keepingAll),
  );

/** Thresholds in tokens would be reached four times too early. */
const keepingAll = (setup: Setup): Setup =>
  setup.framework === 'ai-sdk' ? { ...setup, options: { ...setup.options, summariseAt: Number.MAX_VALUE } } : setup;
