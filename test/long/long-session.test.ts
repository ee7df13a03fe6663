import { compaction } from 'capstan';
import { assertAppendOnly } from 'capstan/testing';
import { expect, test } from 'vitest';
import { isSummaryRequest, page, read, reportedRebuilds, tools } from '../compaction/support.ts';
import { adjustable, POLICY } from '../engine/support.ts';
import { claude, hosts, testCaps } from '../support/hosts.ts';

const WINDOW = 32_000;
const STEPS = 2000;

/** A session of 2,000 steps with results of very mixed sizes, on a model that binds reasoning. */
async function runLongSession(host, { window, economize, stepsPerTurn }) {
  let step = 0;
  const replies = (request) => {
    if (isSummaryRequest(request)) return page('notes', 500);
    step++;
    if (step % stepsPerTurn === 0) return { reasoning: 'Done.', text: page(`answer${step}`, 100) };
    const tokens = step % 97 === 0 ? 40_000 : step % 11 === 0 ? 3000 : (step * 37) % 300;
    return { reasoning: `Thinking about step ${step}.`, ...read(`r${step}`, tokens) };
  };
  const { endpoint, model } = claude('claude-opus-5-5', { replies, window: WINDOW });
  const mode = adjustable('mode', '');
  const caps = testCaps([compaction({ window, economize }), mode]);
  const chat = host.chat({ caps, model, tools, instructions: POLICY, maxSteps: stepsPerTurn });
  while (step < STEPS) {
    mode.value = `Mode: ${Math.floor(step / 100)}.`;
    await chat.say(`Task at step ${step}.`);
  }

  const refusals = endpoint.requests.flatMap(({ refusal }) => refusal ?? []);
  expect(refusals.filter((refusal) => !refusal.includes('too long'))).toEqual([]);
  expect(refusals.length).toBeLessThanOrEqual(window ? 0 : 3);
  expect(endpoint.requests.at(-1).text).toMatch(/Mode: 19.*Task at step 0\./s);
  expect(caps.reports.filter(({ kind }) => kind === 'step')).toHaveLength(STEPS);
  expect(caps.reports.filter(({ rebuild }) => rebuild).length).toBeLessThan(STEPS / 10);
  assertAppendOnly(endpoint.requests, { allow: reportedRebuilds(endpoint, caps.reports) });
}

test.each([
  { host: hosts[0], window: WINDOW, economize: true },
  { host: hosts[1], window: undefined, economize: false },
  { host: hosts[2], window: undefined, economize: true },
  { host: hosts[3], window: WINDOW, economize: false },
])(
  '2,000 steps complete in a 32k window: $host.name, window $window, economize $economize',
  { timeout: 900_000 },
  ({ host, ...options }) => runLongSession(host, { ...options, stepsPerTurn: 10 }),
);
