import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { folder } from '../support/folder.ts';

const WRONG = [
  ['instructions', '../ledger/view.ts'],
  ['ledger', '../routes/route.ts'],
  ['util', '../ledger/view.ts'],
  ['routes', '../request/engine.ts'],
  ['routes', '../capabilities/mcp/mcp.ts'],
  ['stores/sqlite', '../../hosts/mastra/index.ts'],
  ['capabilities', '../request/engine.ts'],
  ['capabilities', './memory/memory.ts'],
  ['capabilities/skills', '../../request/engine.ts'],
  ['capabilities/skills', '../../ledger/view.ts'],
  ['capabilities/skills', '../../routes/anthropic.ts'],
  ['capabilities/skills', '../../hosts/mastra/index.ts'],
  ['capabilities/skills', '../mcp/mcp.ts'],
  ['request/send', '../../hosts/ai-sdk/call.ts'],
  ['request', '../capabilities/compaction/trim.ts'],
  ['testing', '../stores/in-memory.ts'],
  ['testing/core', '../../routes/anthropic.ts'],
  ['routes', '@ai-sdk/anthropic'],
  ['hosts/mastra', '@openrouter/ai-sdk-provider'],
];

const RIGHT = [
  ['ledger', '../instructions/part.ts'],
  ['stores', '../capabilities/state.ts'],
  ['capabilities/skills', '../../util/json.ts'],
  ['testing', '../stores/store.ts'],
  ['routes', '@ai-sdk/provider'],
];

test('the linter refuses each import that goes the wrong way, and no other', () => {
  const imports = [...WRONG, ...RIGHT];
  const project = folder({
    ...Object.fromEntries(['biome.json', 'package.json', '.gitignore'].map((name) => [name, readFileSync(name)])),
    ...Object.fromEntries(
      imports.map(([room, from], index) => [`src/${room}/case-${index}.ts`, `export { thing } from '${from}';\n`]),
    ),
  });
  const biome = resolve('node_modules/.bin/biome');
  const { status, stdout } = spawnSync(biome, ['lint', '--reporter=github', '--max-diagnostics=none'], {
    cwd: project.path,
    encoding: 'utf8',
  });
  expect(imports.filter((_, index) => stdout.includes(`case-${index}.ts`))).toEqual(WRONG);
  expect(status).toBe(1);
});
