import type { LanguageModelV4, LanguageModelV4CallOptions } from '@ai-sdk/provider';
import { type Epoch, epochEndingAt } from '../../ledger/epoch.ts';
import { History } from '../../ledger/history.ts';
import type { Message } from '../../ledger/message.ts';
import { viewOf } from '../../ledger/view.ts';
import type { ModelIdentity } from '../../routes/route.ts';
import type { KeyOrder } from '../../util/key-order.ts';
import type { Call } from '../call.ts';
import type { Current } from '../plan/reconcile.ts';
import type { Journal } from '../session/journal.ts';
import { collect } from './collect.ts';
import type { StepTools } from './collect-tools.ts';

export interface HostRequest {
  readonly params: LanguageModelV4CallOptions;
  readonly stepTools: StepTools | undefined;
}

/** One request of the host, read once, however many attempts it takes. */
export interface Step extends HostRequest {
  readonly call: Call;
  readonly model: LanguageModelV4;
  readonly identity: ModelIdentity;
  /** Caches are kept apart by this. */
  readonly modelKey: string;
  readonly system: readonly Message[];
  readonly history: History;
  readonly journal: Journal;
  /** Key orders that the journal does not hold yet. */
  readonly keyOrders: Map<string, KeyOrder>;
  readonly current: Omit<Current, 'effort'>;
  /** The session's newest epoch, on whatever branch. */
  readonly latestEpoch: Epoch | undefined;
}

export async function readStep(
  call: Call,
  model: LanguageModelV4,
  identity: ModelIdentity,
  { params, stepTools }: HostRequest,
): Promise<Step> {
  const journal = await call.journal();
  const { system, messages } = splitPrompt(params.prompt, call.engine.route(identity).systemUpdates);

  const keyOrders = new Map<string, KeyOrder>();
  const recallOrder = (valueHash: string, seen: KeyOrder) => {
    const known = journal.keyOrder(valueHash) ?? keyOrders.get(valueHash);
    if (!known) keyOrders.set(valueHash, seen);
    return known ?? seen;
  };
  // After an erase, the remembered history holds key orders that the journal has lost.
  const previous = journal.latestRecord && call.session.history;
  const history = new History(messages, recallOrder, previous);

  const latestEpoch = epochEndingAt(journal, journal.latestAnswer?.head ?? journal.latestRecord?.id);
  const lastEpoch = viewOf(journal, history).epoch ?? latestEpoch;
  const current = await collect(call, { params, system, history, stepTools, lastEpoch });
  const modelKey = `${identity.provider}/${identity.modelId}`;
  return {
    call,
    model,
    identity,
    modelKey,
    params,
    stepTools,
    system,
    history,
    journal,
    keyOrders,
    current,
    latestEpoch,
  };
}

/**
 * A route with no system role in mid-conversation still takes the first system text wherever it stands, by moving it to
 * the top. Capstan's own would take that place, so it moves the host's itself.
 */
function splitPrompt(prompt: readonly Message[], takesLaterSystemText: boolean) {
  const start = takesLaterSystemText
    ? 0
    : Math.max(
        0,
        prompt.findIndex(({ role }) => role === 'system'),
      );
  let end = start;
  while (prompt[end]?.role === 'system') end++;
  return { system: prompt.slice(start, end), messages: prompt.toSpliced(start, end - start) };
}
