import { defineCapability, inMemoryStore } from 'capstan';
import { describe, expect, test } from 'vitest';
import { hosts, testCaps } from '../support/hosts.ts';
import { connect } from './providers.ts';
import { runScenario } from './scenario.ts';

/** A proxy that refuses any request whose body holds `word`. */
const refusing = (word: string) => (fetch) => async (url, init) => {
  if (!init.body.includes(word)) return fetch(url, init);
  const error = { type: 'invalid_request_error', message: `Invalid value: '${word}'.` };
  return Response.json({ type: 'error', error }, { status: 400 });
};

describe.each(hosts)('$name', (host) => {
  const refusedIn = (reports) => reports.flatMap(({ rebuild }) => (rebuild?.cause === 'refused' ? rebuild.owner : []));
  const fallback = () => connect('Gemini', 'gemini-3.5-flash');

  test.each([
    [['system-messages'], ['systemUpdates']],
    [['turn-scoped'], ['turnScoped']],
    [['tool-changes'], ['toolChanges']],
    [['inline-tools'], ['toolChanges']],
    [
      ['turn-scoped', 'tool-changes'],
      ['turnScoped', 'toolChanges'],
    ],
  ])('Claude behind a proxy that refuses %j', async (refuse, carriers) => {
    const main = connect('Anthropic', 'claude-opus-5-5', { refuse });
    const { reports } = await runScenario(host, main, fallback());
    expect(main.endpoint.bill().refusals).toBe(carriers.length);
    expect(refusedIn(reports)).toEqual(carriers);
  });

  test.each([
    ['OpenAI Responses', 'gpt-6-sol', 'additional_tools', 'toolChanges'],
    ['OpenAI Responses', 'gpt-6-sol', 'configuration_update', 'effort'],
    ['OpenAI Responses', 'gpt-5.2', 'allowed_tools', 'allowTools'],
    ['OpenAI Chat', 'gpt-5.6', 'prompt_cache_breakpoint', 'marks'],
    ['Anthropic', 'claude-sonnet-4-6', 'cache_control', 'marks'],
    ['AI Gateway to OpenAI', 'openai/gpt-6-sol', 'additional_tools', 'toolChanges'],
  ])('%s, %s behind a proxy that refuses %s', async (provider, modelId, word, carrier) => {
    const { reports } = await runScenario(host, connect(provider, modelId, {}, refusing(word)), fallback());
    expect(refusedIn(reports)).toEqual([carrier]);
  });

  test('a wrong override is corrected by the refusal of a strict template', async () => {
    const main = connect('OpenAI-compatible', 'qwen3');
    await runScenario(host, main, fallback(), { routes: { qwen3: { systemUpdates: true } } });
    expect(main.endpoint.bill().refusals).toBe(1);
  });

  test('the session remembers a refusal across a restart, and is warm again', async () => {
    const { endpoint, model } = connect('Anthropic', 'claude-opus-5-5', { refuse: ['system-messages'] });
    const store = inMemoryStore();
    let turn = 0;
    const restart = () => testCaps([defineCapability({ id: 'turn', instructions: () => `Turn ${turn}.` })], { store });
    const chat = host.chat({ model, instructions: 'Be brief. '.repeat(500) });
    for (; turn < 4; turn++) await chat.say('Next', { caps: restart() });
    expect(endpoint.requests.map(({ refusal }) => Boolean(refusal))).toEqual([false, true, false, false, false]);
    expect(endpoint.requests.slice(3).map(({ repaid }) => repaid)).toEqual([0, 0]);
    expect(endpoint.requests.at(-1).text).toContain('Turn 3.');
  });
});
