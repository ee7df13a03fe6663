import { writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { chartOf } from '../../bench/billing/chart.ts';
import { aiSdk } from '../../bench/billing/contenders/ai-sdk.ts';
import { measure } from '../../bench/billing/measure.ts';
import { planFor } from '../../bench/billing/plan.ts';
import { providers } from '../../bench/billing/providers.ts';
import { replay } from '../../bench/billing/replay.ts';
import { buildScenario } from '../../bench/billing/scenario.ts';
import * as setups from '../../bench/billing/setups.ts';
import { sectionsOf } from '../../bench/billing/tables.ts';
import { judge } from '../../bench/billing/targets.ts';
import { bundledWorkload, readWorkload } from '../../bench/billing/workload.ts';
import { fillMarkers } from '../../bench/markdown.ts';
import { folder } from '../support/folder.ts';

const { aiSdkDocumented, aiSdkTuned, capstanOn, limit, mastraDocumented, mastraTuned, stretched } = setups;

/** Twelve turns, so that the late server connects and one MCP tool is called. The cache expires before the last. */
function tiny(result = 400) {
  const turns = Array.from({ length: 12 }, (_, turn) => {
    const at = turn * 20 + (turn === 11 ? 600 : 0);
    const calls = [{ tool: 'read_file', input: 40, result }];
    const steps = [
      { at, text: 0, thinking: 0, calls },
      { at: at + 3, text: 100, thinking: 0, calls: [] },
    ];
    return { user: 60, steps };
  });
  return { name: 'tiny', system: 4000, sessions: [{ turns }] };
}
const STEPS = 12 * 2 + 1;
const run = (setup, rules = 'anthropic', workload = tiny()) => measure({ id: '', workload, rules, setup });
const cold = ({ charges }) => charges.filter(({ usage }) => usage.read === 0).length;

describe('the scenario', () => {
  const turnsOf = (options?) => buildScenario(bundledWorkload('coding'), options).sessions[0].turns;
  const changesOf = (turns, pick) =>
    turns.flatMap((turn, at) => (at > 0 && pick(turn) !== pick(turns[at - 1]) ? at : []));

  test('keeps the recorded sizes, and repeats', () => {
    const [{ prompt, steps }] = turnsOf();
    expect(prompt).toHaveLength(221);
    expect(steps[0].calls.map(({ input, result }) => [JSON.stringify(input).length, result.length])).toEqual([
      [46, 14580],
      [51, 12993],
      [75, 353],
    ]);
    expect(turnsOf()).toEqual(turnsOf());
  });

  test('changes the capabilities on schedule, and never when calm', () => {
    const turns = turnsOf();
    expect(changesOf(turns, ({ connected }) => connected.length)).toEqual([10, 40, 41]);
    expect(changesOf(turns, ({ skills }) => skills.length)).toEqual([20]);
    expect(changesOf(turns, ({ mode }) => mode)).toEqual([15, 30, 45, 60, 75]);
    expect(changesOf(turns, ({ facts }) => facts.length)).toEqual([8, 16, 24, 32, 40, 48, 56, 64, 72]);
    expect(changesOf(turns, ({ time }) => time)).toHaveLength(2);
    const state = ({ prompt: _prompt, steps: _steps, ...rest }) => JSON.stringify(rest);
    expect(changesOf(turnsOf({ calm: true }), state)).toEqual([]);
  });

  test('closes interrupted turns, and splits one that goes on after its answer', () => {
    const workload = tiny();
    const [call, answer] = workload.sessions[0].turns[0].steps;
    workload.sessions[0].turns = [[call], [], [answer, call, answer]].map((steps) => ({ user: 5, steps }));
    const { turns } = buildScenario(workload).sessions[0];
    expect(turns.map(({ steps }) => steps.map(({ calls }) => calls.length))).toEqual([[1, 0], [0], [1, 0]]);
  });

  test('a bad workload file is named, with the place of the mistake', () => {
    const file = folder().at('bad.json');
    writeFileSync(file, '\uFEFF{ "system": 1, "sessions": [{ "turns": [{ "user": "long", "steps": [] }] }] }');
    expect(() => readWorkload(file)).toThrow(/bad\.json.*sessions\[0\]\.turns\[0\]\.user/s);
  });
});

describe('a replay', () => {
  test.each([aiSdkDocumented, mastraDocumented, mastraTuned, ...setups.HOSTS.map((it) => capstanOn(it, 'defaults'))])(
    'plays every step through $name, and its parts add up',
    async (setup) => {
      const { outcome } = await run(setup);
      expect(outcome).toMatchObject({ steps: STEPS, refusals: 0, summaries: 0 });
      expect(Math.abs(Object.values(outcome.spent).reduce((a, b) => a + b) - outcome.cost)).toBeLessThan(3);
    },
  );

  test('a pause expires the cache, except for an hour-long one and the limit', async () => {
    expect(cold(await run(aiSdkTuned))).toBe(2);
    expect(cold(await run(stretched(aiSdkTuned, '1h')))).toBe(1);
    expect(cold(await run(limit))).toBe(1);
  });

  test('finding a deferred tool is charged, on the server and in a step', async () => {
    const [found] = (await run(stretched(aiSdkTuned, 'deferral'))).charges.filter(({ kind }) => kind !== 'step');
    const { input, read, written } = found.usage;
    expect(found.cost).toBeCloseTo(0.1 * read + 1.25 * written + 0.1 * input);
    const { charges } = await run(capstanOn('AI SDK', 'no compaction'));
    expect(charges.map(({ kind }) => kind).filter((kind) => kind !== 'step')).toEqual(['search']);
  });

  test('summaries are counted, with their output at five', async () => {
    const { charges, outcome } = await run(aiSdkTuned, 'anthropic', tiny(20_000));
    const [{ usage, cost }] = charges.filter(({ kind }) => kind === 'summary');
    expect(outcome).toMatchObject({ steps: STEPS, summaries: 1 });
    expect(cost).toBeCloseTo(0.1 * usage.read + 1.25 * usage.written + 5 * 1000);
  });

  test("Capstan's summaries are told from its steps", async () => {
    const setup = { ...capstanOn('AI SDK', 'defaults'), options: { host: 'AI SDK', compaction: { window: 8000 } } };
    const workload = tiny();
    for (const turn of workload.sessions[0].turns) turn.steps[1].text = 3000;
    const { outcome } = await run(setup, 'anthropic', workload);
    expect(outcome.steps).toBe(STEPS);
    expect(outcome.summaries).toBeGreaterThan(0);
  });

  test('bound reasoning stops a peer at its first changed fact, and not Capstan', async () => {
    expect((await run(aiSdkDocumented, 'binding')).outcome).toMatchObject({ refusals: 1, stoppedAt: 9 });
    expect((await run(capstanOn('AI SDK', 'defaults'), 'binding')).outcome).toMatchObject({
      refusals: 0,
      steps: STEPS,
    });
  });

  test('a contender that keeps a new fact from the model fails', async () => {
    const forgetful = async (stage) => {
      const agent = await aiSdk(aiSdkTuned.options)(stage);
      return { answer: (session, turn) => agent.answer(session, { ...turn, facts: turn.facts.slice(0, 6) }) };
    };
    await expect(replay(buildScenario(tiny()), forgetful, providers.anthropic)).rejects.toThrow(/Turn 9.*not shown/);
  });
});

describe('the report', () => {
  const spent = { reads: 0, writes: 0, uncached: 0, summaries: 0, searches: 0 };
  const rowsCosting = (costs) =>
    planFor({ ...tiny(), name: 'a<b' })
      .filter(({ rules, setup }) => rules === 'anthropic' && setup.name in costs)
      .map((it) => ({ ...it, outcome: { cost: costs[it.setup.name], spent, context: 1, summaries: 0, refusals: 0 } }));
  const rows = rowsCosting({
    'Capstan on AI SDK, keeps 6k': 40_000,
    'Capstan on Mastra, keeps 6k': 50_000,
    'AI SDK documented': 200_000,
    'Mastra documented': 100_000,
    'AI SDK tuned': 90_000,
    'AI SDK tuned + deferral': 25_000,
  });

  test('judges the dearer host against the cheapest rival, and says where a peer wins', () => {
    expect(judge(rows).map(({ measured, met }) => [measured, met])).toEqual([
      ['0.400, 0.500', true],
      ['0.444, 0.556', false],
    ]);
    expect(sectionsOf(rows).wins).toMatch(/AI SDK tuned \+ deferral \| \*\*the peer\*\* \| +2\.00/);
    expect(chartOf(rows)).toContain('>a&lt;b<');
  });

  test('rewrites only what stands between markers', () => {
    const page = 'a\n<!-- bench:x -->\nold\n<!-- /bench:x -->\nb';
    expect(fillMarkers(page, { x: '$& new' })).toBe('a\n<!-- bench:x -->\n$& new\n<!-- /bench:x -->\nb');
    expect(fillMarkers(page, { x: '' })).toBe(page);
    expect(() => fillMarkers(page, { y: 'new' })).toThrow('<!-- bench:y -->');
  });
});
