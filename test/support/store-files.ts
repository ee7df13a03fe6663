import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';

/** The path of a database that does not exist yet, in a folder that goes with the test. */
export function databasePath() {
  const folder = mkdtempSync(join(tmpdir(), 'capstan-store-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return join(folder, 'test.db');
}

/** Every byte of a database and its side files. Reading them drops this process's locks, so use one process. */
export function bytesOnDisk(path) {
  const folder = dirname(path);
  return readdirSync(folder)
    .map((file) => readFileSync(join(folder, file), 'latin1'))
    .join('\n');
}

/** Every value that a store holds, as one text. */
export async function storedText(store) {
  const reads = await Promise.all((await store.shelves({})).map((shelf) => store.read(shelf)));
  return reads.flatMap(({ rows }) => rows.map(({ key, value }) => `${key} ${value}`)).join('\n');
}
