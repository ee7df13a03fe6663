import type { History } from './history.ts';
import type { Answer, LedgerRecord, Log } from './records.ts';

/**
 * The replies whose reasoning, if any, a model that binds it would refuse: all but those that this model wrote, on this very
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
  let answer: Answer | undefined;
  for (const { message, index, anchor } of history.entries.toReversed()) {
    if (message.role !== 'assistant') {
      answer = undefined;
      continue;
    }
    // A host may split one reply over several messages; its answer is found at the last of them.
    answer = log.answerByReply(anchor) ?? answer;
    const asked = answer?.model === model && heads.has(answer.head) ? history.positionOfPlace(answer.at) : undefined;
    if (asked === undefined || asked > index) unbound.push(index);
  }
  return unbound;
}
