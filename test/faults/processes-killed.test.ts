import { DatabaseSync } from 'node:sqlite';
import { sqliteStore } from 'capstan';
import { expect, test } from 'vitest';
import { databasePath } from '../support/store-files.ts';
import { surviveKills } from './processes.ts';

test('100 kills lose no acknowledged memory on SQLite, and every session goes on', async () => {
  const path = databasePath();
  await surviveKills(path, () => sqliteStore(path));
  const db = new DatabaseSync(path);
  expect(db.prepare('PRAGMA integrity_check').all()).toEqual([{ integrity_check: 'ok' }]);
  db.close();
}, 300_000);
