import type { LanguageModelV4CallOptions } from '@ai-sdk/provider';
import { type Epoch, epochEndingAt } from '../ledger/epoch.ts';
import { canonicalJson } from '../ledger/key-order.ts';
import type { Reason } from '../ledger/reason.ts';
import type { Answer } from '../ledger/records.ts';
import { lastSighting, type Sighting, type View, wasSentTo } from '../ledger/view.ts';
import type { Route } from '../routes/route.ts';
import { hash } from '../util/hash.ts';
import type { Step } from './step.ts';

/** What this model's cache should hold of a request, judged before it is sent. */
export interface Warmth {
  /** This model's last answer on this history. */
  readonly previous: Sighting | undefined;
  /** Tokens that should be read from the cache. */
  readonly expected: number;
  /** Tokens that an earlier request left in a cache, and that this one would have read if nothing had happened. */
  readonly sentBefore: number;
  /** The position in the history at which text begins that no request has held. */
  readonly newFrom: number;
  /** Why `expected` falls short of that. */
  readonly loss: Reason | undefined;
}

export function settingsOf(route: Route, params: LanguageModelV4CallOptions): Answer['settings'] {
  const set = Object.entries(route.settings(params)).filter(([, value]) => value !== undefined);
  return Object.fromEntries(set.map(([name, value]) => [name, hash(canonicalJson(value).json)]));
}

export function warmthOf(step: Step, view: View, epoch: Epoch, settings: Answer['settings']): Warmth {
  const { journal, history, modelKey } = step;
  const latest = lastSighting(journal, history, ({ answer }) => answer.model === modelKey);
  const previous = lastSighting(journal, history, (sighting) => wasSentTo(modelKey, history, sighting));
  const sentBefore = (view.disturbance ? journal.latestAnswer : (latest ?? view.last)?.answer)?.cached ?? 0;
  const owner = `messages[${history.firstChange ?? previous?.asked ?? 0}]`;
  const lostReasoning = latest?.answer !== previous?.answer ? ({ cause: 'history-edited', owner } as const) : undefined;
  const disturbance = view.disturbance ?? lostReasoning;
  const newFrom = view.disturbance
    ? history.entries.findLastIndex(({ message }) => message.role === 'assistant')
    : ((latest ?? view.last)?.asked ?? 0);
  const lost = (loss: Reason | undefined): Warmth => ({ previous, expected: 0, sentBefore, newFrom, loss });
  if (!previous) return lost(disturbance ?? (view.last && { cause: 'fallback', owner: modelKey }));

  const { answer } = previous;
  const { baseline } = epoch;
  const changed = Object.keys({ ...answer.settings, ...settings }).find(
    (name) => answer.settings[name] !== settings[name],
  );
  // These come before a rebuild, since waiting edits ride on a prefix that is lost anyway.
  if (Date.now() >= answer.expiresAt) return lost(disturbance ?? { cause: 'expired', owner: modelKey });
  if (changed) return lost({ cause: 'setting-changed', owner: changed });
  if (epochEndingAt(journal, answer.head)?.baseline.id !== baseline.id) return lost(disturbance ?? baseline.reason);
  return { previous, expected: answer.cached ?? 0, sentBefore, newFrom, loss: disturbance };
}
