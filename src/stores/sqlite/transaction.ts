import type { DatabaseSync } from 'node:sqlite';

const [BUSY, FULL, PROTOCOL] = [5, 13, 15];
const LOCK_WAIT_MS = 5_000;
const LONGEST_PAUSE_MS = 40;

const resultCode = (error: unknown) => ((error as { errcode?: number }).errcode ?? 0) & 0xff;

export const isLocked = (error: unknown): boolean => [BUSY, PROTOCOL].includes(resultCode(error));

export const isFull = (error: unknown): boolean =>
  resultCode(error) === FULL || (error as NodeJS.ErrnoException).code === 'ENOSPC';

export const lockedError = (): Error => Object.assign(new Error('database is locked'), { errcode: BUSY });

export function transaction<RESULT>(db: DatabaseSync, mode: 'DEFERRED' | 'IMMEDIATE', work: () => RESULT): RESULT {
  db.exec(`BEGIN ${mode}`);
  try {
    const result = work();
    db.exec('COMMIT');
    return result;
  } finally {
    if (db.isTransaction) db.exec('ROLLBACK');
  }
}

/** Repeats `work` while another connection holds the lock, leaving the event loop free in between. */
export async function whenUnlocked<RESULT>(path: string, work: () => RESULT, since = Date.now()): Promise<RESULT> {
  for (let pause = 2; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
    try {
      return work();
    } catch (cause) {
      if (!isLocked(cause)) throw cause;
      if (Date.now() - since >= LOCK_WAIT_MS) {
        throw new Error(`${path} has been locked by another connection for ${LOCK_WAIT_MS / 1000} s.`, { cause });
      }
    }
    await new Promise((resolve) => setTimeout(resolve, pause * Math.random()));
  }
}
