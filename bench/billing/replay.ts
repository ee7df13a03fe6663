import { mock } from 'node:test';
import { defaultSettingsMiddleware, wrapLanguageModel } from 'ai';
import type { LoggedRequest } from 'capstan/testing';
import type { Agent, Contender } from './contenders/contender.ts';
import type { Provider } from './providers.ts';
import type { Scenario } from './scenario.ts';
import { type Kind, ScriptedModel, SUMMARY_HEADER } from './scripted-model.ts';

const READ_PRICE = 0.1;
const SUMMARY_OUTPUT_PRICE = 5;

/** One request. Its cost is in uncached input tokens. */
export interface Charge extends Pick<LoggedRequest, 'at' | 'cost' | 'repaid' | 'usage'> {
  kind: Kind;
}

export interface Outcome {
  cost: number;
  /** The parts of `cost`. */
  spent: { reads: number; writes: number; uncached: number; summaries: number; searches: number };
  /** The mean input of the recorded steps, in tokens. */
  context: number;
  steps: number;
  summaries: number;
  refusals: number;
  /** The turn, from 1, in which a refusal ended the run. */
  stoppedAt?: number | undefined;
}

export interface ReplayOptions {
  /** Time stands still, so that no cache entry expires. */
  timeless?: boolean | undefined;
}

/** Plays a scenario through a contender. It replaces the global `Date` meanwhile, so run one at a time. */
export async function replay(
  scenario: Scenario,
  contender: Contender,
  provider: Provider,
  { timeless }: ReplayOptions = {},
): Promise<{ outcome: Outcome; charges: Charge[] }> {
  const turns = scenario.sessions.flatMap((session) => session.turns.map((turn) => ({ session, turn })));
  // Mastra orders messages by their times, so the clock moves on by at least a millisecond.
  const script = new ScriptedModel((at) => mock.timers.setTime(Math.max(Date.now() + 1, timeless ? 0 : at)));
  const { endpoint, model } = provider({ keep: 'usage', replies: script.reply });
  const middleware = defaultSettingsMiddleware({ settings: { headers: { [SUMMARY_HEADER]: '1' } } });
  const summariser = wrapLanguageModel({ model, middleware });
  let stoppedAt: number | undefined;

  mock.timers.enable({ apis: ['Date'], now: turns[0]?.turn.steps[0]?.at });
  let agent: Agent | undefined;
  try {
    agent = await contender({ scenario, model, summariser, fetch: endpoint.fetch, run: script.run });
    for (const [index, { session, turn }] of turns.entries()) {
      script.start(turn);
      const error = await agent.answer(session, turn).catch((error: unknown) => error);
      if (script.fault) throw new Error(`Turn ${index + 1}: ${script.fault.message}`, { cause: error });
      if (!script.finished && endpoint.requests.at(-1)?.refusal) {
        stoppedAt = index + 1;
        break;
      }
      if (error || !script.finished) throw error ?? new Error(`Turn ${index + 1} ended before its last step.`);
    }
  } finally {
    mock.timers.reset();
    await agent?.close?.();
  }

  const charges = [...script.kinds].map(([request, kind]) => charge(request, kind));
  return { outcome: { ...addUp(charges), refusals: endpoint.bill().refusals, stoppedAt }, charges };
}

/** The endpoint bills neither output nor the second pass over the prompt that follows a search on the server. */
function charge({ at, cost, repaid, usage }: LoggedRequest, kind: Kind): Charge {
  const output = kind === 'summary' ? usage.output * SUMMARY_OUTPUT_PRICE : 0;
  return { kind, at, repaid, usage, cost: cost + output + secondPass({ kind, usage }) };
}

const secondPass = ({ kind, usage }: Pick<Charge, 'kind' | 'usage'>) =>
  kind === 'server-search' ? usage.input * READ_PRICE : 0;

const sum = (charges: Charge[], pick: (charge: Charge) => number = ({ cost }) => cost) =>
  Math.round(charges.reduce((total, charge) => total + pick(charge), 0));

function addUp(charges: Charge[]): Omit<Outcome, 'refusals'> {
  const ofKind = (...kinds: Kind[]) => charges.filter(({ kind }) => kinds.includes(kind));
  const steps = ofKind('step', 'server-search');
  const cost = sum(charges);
  const asked = ofKind('step', 'server-search', 'search');
  // Whatever a search step writes, the step after it would have written. It adds one read of the prompt.
  const searchSteps = sum(ofKind('search'), ({ usage }) => usage.input * READ_PRICE);
  const reads = sum(asked, ({ usage }) => usage.read * READ_PRICE) - searchSteps;
  const uncached = sum(asked, ({ usage }) => usage.uncached);
  const summaries = sum(ofKind('summary'));
  const searches = searchSteps + sum(steps, secondPass);
  const writes = sum(asked, (it) => it.cost - secondPass(it) - it.usage.uncached - it.usage.read * READ_PRICE);
  return {
    cost,
    spent: { reads, writes, uncached, summaries, searches },
    context: Math.round(sum(steps, ({ usage }) => usage.input) / Math.max(1, steps.length)),
    steps: steps.length,
    summaries: ofKind('summary').length,
  };
}
