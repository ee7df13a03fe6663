import type { History } from './history.ts';
import type { LedgerRecord, Log } from './records.ts';
import { type Sighting, sightingAt, wasSentTo } from './view.ts';

/**
 * The replies whose reasoning a model that binds it would refuse: all but those that this model wrote, on this very
 * history, under one of `records`. So a rebuild, an edit by the host or a lost ledger drops reasoning for good.
 */
export function unboundReasoning(
  log: Log,
  history: History,
  model: string,
  records: readonly LedgerRecord[],
): number[] {
  const heads = new Set(records.map(({ id }) => id));
  const unbound: number[] = [];
  let sighting: Sighting | undefined;
  for (let index = history.length - 1; index >= 0; index--) {
    if (history.roleAt(index) !== 'assistant') continue;
    // A host may split one reply over several messages; its answer is found at the last of them.
    if (!sighting || sighting.asked > index) sighting = sightingAt(log, history, index + 1);
    if (!sighting || !wasSentTo(model, history, sighting) || !heads.has(sighting.answer.head)) unbound.push(index);
  }
  return unbound;
}
