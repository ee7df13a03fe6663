import { afterAll, beforeAll, expect, test } from 'vitest';
import { capstan } from '../cli/support.ts';
import { loaded } from '../config/support.ts';
import { claude, hosts } from '../support/hosts.ts';
import { startPostgres } from '../support/postgres.ts';

let postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.remove());

test('a config names the store, and the command reads it without sweeping', async () => {
  const url = await postgres.createDatabase();
  const caps = await loaded(
    { store: '${DATABASE_URL}', capabilities: ['memory'] },
    { variables: { DATABASE_URL: url } },
  );
  const { endpoint, model } = claude();
  for (const session of ["it's", 'other']) await hosts[0].chat({ caps, model, session }).say('Hi');
  await caps.close();

  const pool = postgres.pool(url);
  await pool.query('UPDATE capstan_shelves SET expires = 1');
  const rows = async () => (await pool.query('SELECT * FROM capstan_rows ORDER BY id')).rows;
  const before = await rows();
  const input = endpoint.requests[0].usage.input + endpoint.requests[1].usage.input;
  expect((await capstan(['report', url, '--json'])).json()).toMatchObject({ requests: 2, input });
  expect((await capstan(['report', url, '--json', '--session', "it's"])).json().requests).toBe(1);
  expect(await rows()).toEqual(before);

  await pool.query('INSERT INTO capstan_formats VALUES (99)');
  expect(await capstan(['report', url])).toMatchObject({ code: 2, err: expect.stringContaining('format 99') });
});

test('an empty database stays empty, and its password is not repeated', async () => {
  const url = await postgres.createDatabase();
  const { code, err } = await capstan(['report', url.replace('@', ':hunter2@')]);
  expect([code, err]).toEqual([2, expect.stringContaining('it has no Capstan tables')]);
  expect(err).not.toContain('hunter2');
  expect((await postgres.pool(url).query("SELECT FROM pg_tables WHERE schemaname = 'public'")).rowCount).toBe(0);
});
