import { sqliteStore } from 'capstan';
import { test } from 'vitest';
import { databasePath } from '../support/store-files.ts';
import { serveInAnyOrder } from './processes.ts';

test('four processes serve 200 sessions on one SQLite file as if they were one', async () => {
  const path = databasePath();
  await serveInAnyOrder(path, () => sqliteStore(path));
});
