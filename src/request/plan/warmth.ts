import type { LanguageModelV4CallOptions } from '@ai-sdk/provider';
import { type Epoch, epochEndingAt } from '../../ledger/epoch.ts';
import type { Reason } from '../../ledger/reason.ts';
import type { Answer } from '../../ledger/records.ts';
import { lastSighting, type Sighting, type View, wasSentTo } from '../../ledger/view.ts';
import type { Route } from '../../routes/route.ts';
import { hash } from '../../util/hash.ts';
import { canonicalJson } from '../../util/key-order.ts';
import type { Step } from '../collect/step.ts';

/** What this model's cache should hold of a request, judged before it is sent. */
export interface Warmth {
  /** This model's last answer on this history or, if that has expired, the last one that has not. */
  readonly previous: Sighting | undefined;
  /** Tokens that should be read from the cache. */
  readonly expected: number;
  /** Tokens that an earlier request left in a cache, and that this one would have read if nothing had happened. */
  readonly sentBefore: number;
  /** The position in the history at which text begins that no request has held. */
  readonly newFrom: number;
  /** Why `expected` falls short of `sentBefore`. */
  readonly loss: Reason | undefined;
}

export function settingsOf(route: Route, params: LanguageModelV4CallOptions): Answer['settings'] {
  const set = Object.entries(route.settings(params)).filter(([, value]) => value !== undefined);
  return Object.fromEntries(set.map(([name, value]) => [name, hash(canonicalJson(value).json)]));
}

export function warmthOf(step: Step, view: View, epoch: Epoch, settings: Answer['settings']): Warmth {
  const { journal, history, modelKey } = step;
  const latest = lastSighting(journal, history, ({ answer }) => answer.model === modelKey);
  const previous = latest && lastSighting(journal, history, (sighting) => wasSentTo(modelKey, history, sighting));
  const sentBefore = (view.disturbance ? journal.latestAnswer : (latest ?? view.last)?.answer)?.cached ?? 0;
  const owner = `messages[${history.firstChange ?? previous?.asked ?? 0}]`;
  const lostReasoning = latest?.answer !== previous?.answer ? ({ cause: 'history-edited', owner } as const) : undefined;
  const disturbance = view.disturbance ?? lostReasoning;
  const newFrom = view.disturbance
    ? history.entries.findLastIndex(({ role }) => role === 'assistant')
    : ((latest ?? view.last)?.asked ?? 0);
  const lost = (loss: Reason | undefined): Warmth => ({ previous, expected: 0, sentBefore, newFrom, loss });
  if (!previous) return lost(disturbance ?? (view.last && { cause: 'fallback', owner: modelKey }));

  const { answer } = previous;
  const changedIn = (before: Answer) =>
    Object.keys({ ...before.settings, ...settings }).find((name) => before.settings[name] !== settings[name]);
  const isOfEpoch = ({ head }: Answer) => epochEndingAt(journal, head)?.baseline.id === epoch.baseline.id;
  const held = (sighting: Sighting, loss: Reason | undefined): Warmth => ({
    previous: sighting,
    expected: sighting.answer.cached ?? 0,
    sentBefore,
    newFrom,
    loss,
  });

  // Expiry and settings come before a rebuild, since waiting edits ride on a prefix that is lost anyway.
  const now = Date.now();
  if (now >= answer.expiresAt) {
    const loss = disturbance ?? { cause: 'expired', owner: modelKey };
    const checkpoint = lastSighting(
      journal,
      history,
      (it) => now < it.answer.expiresAt && wasSentTo(modelKey, history, it),
    );
    return checkpoint && !changedIn(checkpoint.answer) && isOfEpoch(checkpoint.answer)
      ? held(checkpoint, loss)
      : lost(loss);
  }
  const changed = changedIn(answer);
  if (changed) return lost({ cause: 'setting-changed', owner: changed });
  return isOfEpoch(answer) ? held(previous, disturbance) : lost(disturbance ?? epoch.baseline.reason);
}
