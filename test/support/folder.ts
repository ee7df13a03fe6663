import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';

/** A folder with these files in it, removed when the test ends. */
export function folder(files: Record<string, string | Uint8Array> = {}) {
  const path = realpathSync(mkdtempSync(join(tmpdir(), 'capstan-')));
  onTestFinished(() => rmSync(path, { recursive: true, force: true }));
  const at = (name: string) => join(path, name);
  const prepared = (name: string) => {
    mkdirSync(dirname(at(name)), { recursive: true });
    return at(name);
  };
  const write = (name: string, content: string | Uint8Array) => writeFileSync(prepared(name), content);
  for (const [name, content] of Object.entries(files)) write(name, content);
  return {
    path,
    at,
    write,
    link: (name: string, target: string) => symlinkSync(at(target), prepared(name)),
    remove: (name: string) => rmSync(at(name), { recursive: true }),
  };
}

export const markdown = (fields: Record<string, unknown>, body = '') =>
  ['---', ...Object.entries(fields).map(([key, value]) => `${key}: ${value}`), '---', body].join('\n');
