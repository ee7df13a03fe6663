import type { LanguageModelV4, LanguageModelV4CallOptions } from '@ai-sdk/provider';
import { wrap } from '../../instructions/wording.ts';
import { erasedPartOf, headOf } from '../../ledger/epoch.ts';
import { userMessage } from '../../ledger/message.ts';
import type { Edit, Update } from '../../ledger/records.ts';
import type { View } from '../../ledger/view.ts';
import type { ModelIdentity } from '../../routes/route.ts';
import type { Step } from '../collect/step.ts';
import { compose, renderStep, routeFor } from '../render/compose.ts';
import { HISTORY } from '../render/render.ts';
import { reportOf } from '../send/report-request.ts';
import type { Draft } from './prepare.ts';

interface AskOptions {
  readonly maxOutputTokens?: number;
  readonly model?: LanguageModelV4;
}

/** Sends the conversation as it was last told, and the question behind the last mark. It writes no new cache entry. */
export async function askBehind(
  step: Step,
  view: View,
  { plan, warmth }: Draft,
  cuts: readonly Edit[],
  question: string,
  { maxOutputTokens }: AskOptions = {},
): Promise<string> {
  const told = view.epoch && !erasedPartOf(view.epoch) ? view.epoch : { baseline: plan.epoch.baseline, updates: [] };
  const withCuts: Update = { type: 'update', id: '', at: headOf(told).at, edits: cuts };
  const epoch = { ...told, updates: [...told.updates, withCuts] };
  const route = routeFor(step, epoch.baseline.learned);
  const rendered = renderStep(step, route, epoch, wrap('reminder', epoch.baseline.tag, question));
  const end = warmth.previous ? rendered.endOf(warmth.previous.asked) : rendered.baselineEnd;
  const { params } = compose(step, route, epoch, rendered, { tailEnd: end });
  // A choice that demands a call would get no text. Any other must stay, since it may be part of the cache key.
  const demandsCall = params.toolChoice?.type === 'required' || params.toolChoice?.type === 'tool';
  const settings = { maxOutputTokens, responseFormat: undefined, stopSequences: undefined };
  const request = { ...params, ...settings, toolChoice: demandsCall ? { type: 'auto' as const } : params.toolChoice };
  return ask(step, step.model, step.identity, request, warmth.expected, rendered.owners);
}

export function askAlone(step: Step, question: string, { maxOutputTokens, model }: AskOptions = {}): Promise<string> {
  const { abortSignal, headers } = step.params;
  const params = {
    prompt: [userMessage(question)],
    maxOutputTokens,
    abortSignal,
    headers: model ? undefined : headers,
  };
  return ask(step, model ?? step.model, model ?? step.identity, params, 0, new Map([[HISTORY, 1]]));
}

async function ask(
  { call, journal }: Step,
  model: LanguageModelV4,
  identity: ModelIdentity,
  params: LanguageModelV4CallOptions,
  expected: number,
  owners: ReadonlyMap<string, number>,
): Promise<string> {
  const at = Date.now();
  const { content, usage } = await model.doGenerate(params);
  const { report, rows } = reportOf(call, { kind: 'summary', at, identity, expected, usage, owners });
  await journal.commit({ also: rows }, call.onStoreFault);
  call.engine.notices.report(report);
  // Text that comes with a call is a remark on the call, and no answer.
  if (content.some(({ type }) => type === 'tool-call')) return '';
  return content.map((part) => (part.type === 'text' ? part.text : '')).join('');
}
