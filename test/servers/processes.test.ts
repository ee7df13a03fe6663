import { postgresStore } from 'capstan/postgres';
import { afterAll, test } from 'vitest';
import { serveInAnyOrder } from '../faults/processes.ts';
import { startPostgres } from '../support/postgres.ts';

const postgres = await startPostgres();
afterAll(() => postgres.remove());

test('four processes serve 200 sessions on PostgreSQL as if they were one', async () => {
  const url = await postgres.createDatabase();
  await serveInAnyOrder(url, () => postgresStore(postgres.pool(url)));
});
