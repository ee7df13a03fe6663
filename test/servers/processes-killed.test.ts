import { postgresStore } from 'capstan/postgres';
import { afterAll, test } from 'vitest';
import { surviveKills } from '../faults/processes.ts';
import { startPostgres } from '../support/postgres.ts';

const postgres = await startPostgres();
afterAll(() => postgres.remove());

test('100 kills lose no acknowledged memory on PostgreSQL, and every session goes on', async () => {
  const url = await postgres.createDatabase();
  await surviveKills(url, () => postgresStore(postgres.pool(url)));
}, 300_000);
