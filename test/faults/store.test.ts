import { DatabaseSync } from 'node:sqlite';
import { setTimeout as sleep } from 'node:timers/promises';
import { sqliteStore } from 'capstan';
import { expect, onTestFinished, test, vi } from 'vitest';
import { bytesOnDisk, databasePath } from '../support/store-files.ts';
import { databaseFaults } from './store.ts';

/** Makes a wait of seconds take milliseconds. It needs a free event loop, so a store that blocked would hang. */
function hurry() {
  const timer = setInterval(() => vi.setSystemTime(Date.now() + 1_000), 10);
  return () => clearInterval(timer);
}

function createDatabase() {
  const path = databasePath();
  const exec = vi.spyOn(DatabaseSync.prototype, 'exec');
  onTestFinished(() => exec.mockRestore());

  function hold(sql) {
    const holder = new DatabaseSync(path);
    holder.exec(sql);
    return () => holder.close();
  }

  return {
    hold,
    open() {
      const store = sqliteStore(path);
      onTestFinished(() => store.close());
      return store;
    },
    contents: () => bytesOnDisk(path),
    locked() {
      const ends = [hold('BEGIN IMMEDIATE'), hurry()];
      return () => {
        for (const end of ends) end();
      };
    },
    // A page limit gives the error of a full disk. It has to be set on the store's own connection.
    full() {
      const [db] = exec.mock.contexts;
      db.exec('PRAGMA max_page_count = 1');
      // Use up the room left in the last page of values.
      expect(() => {
        for (;;) db.exec("INSERT INTO slots (padded) VALUES ('')");
      }).toThrow('database or disk is full');
      return () => db.exec('PRAGMA max_page_count = 1000000');
    },
  };
}

databaseFaults(createDatabase, ['locked', 'full']);

const shelf = { agent: 'support', user: 'ann', session: '', space: 'notes' };
const row = (value) => [{ shelf, key: 'k', value: JSON.stringify(value) }];

test('writes wait out a short lock in their order, while reads go on', async () => {
  const database = createDatabase();
  const store = database.open();
  await store.write(row(0));
  const release = database.hold('BEGIN IMMEDIATE');
  const writes = Promise.all([1, 2, 3, 4, 5].map((value) => store.write(row(value))));
  await sleep(100);
  expect((await store.read(shelf)).rows[0].value).toBe('0');
  release();
  await writes;
  expect((await store.read(shelf)).rows[0].value).toBe('5');
});

test('an erase that a reader keeps from finishing says so, and the next call finishes it', async () => {
  const database = createDatabase();
  const store = database.open();
  await store.write(row('zebra'));
  const release = database.hold('BEGIN; SELECT * FROM rows');
  await expect(store.erase({ user: 'ann' }).finally(hurry())).rejects.toThrow('locked by another connection');
  release();
  expect((await store.read(shelf)).rows).toEqual([]);
  expect(database.contents().includes('zebra')).toBe(false);
});
