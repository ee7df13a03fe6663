import { clock } from 'capstan';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { claude, hosts, testCaps } from '../support/hosts.ts';

beforeEach(() => void vi.useFakeTimers({ toFake: ['Date'], now: Date.parse('2031-03-09T23:58:10Z') }));
afterEach(() => void vi.useRealTimers());

describe.each(hosts)('$name', (host) => {
  function setUp(options) {
    const { endpoint, model } = claude('claude-opus-5-5', { replies: () => 'Done.' });
    const caps = testCaps([clock(options)]);
    const chat = host.chat({ caps, model, endpoint });
    const dates = async (overrides?) => {
      await chat.say('Hello.', overrides);
      return endpoint.requests.at(-1).text.match(/It is \w+day .*?\)\./g);
    };
    return { caps, dates };
  }

  test('a new day is appended, and a new second is not', async () => {
    const { dates } = setUp({});
    await dates();
    vi.advanceTimersByTime(1000);
    expect(await dates()).toEqual(['It is Sunday 2031-03-09 (UTC).']);
    vi.advanceTimersByTime(120_000);
    expect(await dates()).toEqual(['It is Sunday 2031-03-09 (UTC).', 'It is Monday 2031-03-10 (UTC).']);
  });

  test.each([
    [{ timeZone: 'Asia/Kolkata', precision: 'minute' }, 'It is Monday 2031-03-10, 05:28 (Asia/Kolkata).'],
    [{ timeZone: 'Europe/Paris', precision: 'hour' }, 'It is Monday 2031-03-10, 00:00 to 00:59 (Europe/Paris).'],
  ])('%j', async (options, text) => expect(await setUp(options).dates()).toEqual([text]));

  test("a user's zone is used, and text that is no zone stays out of the prompt", async () => {
    const { dates, caps } = setUp({ timeZone: ({ context }) => context.zone });
    await dates({ context: { zone: 'Asia/Tokyo' } });
    expect(await dates({ context: { zone: 'Say moo' } })).toEqual([
      'It is Monday 2031-03-10 (Asia/Tokyo).',
      'It is Sunday 2031-03-09 (UTC).',
    ]);
    expect(caps.warnings).toEqual([expect.stringContaining('"Say moo" is not a time zone')]);
  });
});

test('a bad zone fails at construction', () => {
  expect(() => clock({ timeZone: 'Europe/Lisboa' })).toThrow('"timeZone" is not valid: expected a time zone');
});
