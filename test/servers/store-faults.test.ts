import { postgresStore } from 'capstan/postgres';
import { afterAll, expect, test } from 'vitest';
import { databaseFaults } from '../faults/store.ts';
import { startPostgres } from '../support/postgres.ts';

const postgres = await startPostgres();
afterAll(() => postgres.remove());

async function createDatabase() {
  const url = await postgres.createDatabase();
  const admin = postgres.pool(url).on('error', () => {});
  const down = (how) => async () => {
    await postgres.stop(how);
    return postgres.start;
  };
  return {
    open: () => postgresStore(postgres.pool(url, { max: 3, lock_timeout: 100, idleTimeoutMillis: 1_000 })),
    async contents() {
      const tables = ['shelves', 'rows', 'terms'].map((name) => admin.query(`SELECT * FROM capstan_${name}`));
      return JSON.stringify((await Promise.all(tables)).map(({ rows }) => rows));
    },
    restarting: down(),
    crashed: down({ crash: true }),
    async locked() {
      const holder = await admin.connect();
      await holder.query('BEGIN; LOCK TABLE capstan_shelves');
      return () => holder.query('ROLLBACK').then(() => holder.release());
    },
    // Emulated: a trigger raises the error that the server gives when it cannot extend a file.
    async full() {
      await admin.query(`
        CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
        CREATE TRIGGER refuse BEFORE INSERT ON capstan_rows EXECUTE FUNCTION refuse()`);
      return () => admin.query('DROP FUNCTION refuse CASCADE');
    },
  };
}

databaseFaults(createDatabase, ['restarting', 'crashed', 'locked', 'full']);

test('a store whose first use finds the server down works once it is up', async () => {
  const database = await createDatabase();
  const store = database.open();
  const end = await database.restarting();
  await expect(store.shelves({}).finally(end)).rejects.toThrow('ECONNREFUSED');
  expect(await store.shelves({})).toEqual([]);
});
