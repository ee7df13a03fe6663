import { projectInstructions } from 'capstan';
import { describe, expect, test } from 'vitest';
import { folder } from '../support/folder.ts';
import { claude, hosts, testCaps } from '../support/hosts.ts';

describe.each(hosts)('$name', (host) => {
  function setUp(options = {}) {
    const dir = folder({
      'AGENTS.md': 'ABOVE',
      'repo/AGENTS.md': '\ufeffUse tabs.\r\n',
      'repo/apps/CLAUDE.md': 'Apps are small.',
      'repo/apps/api/AGENTS.md': 'Version each route.',
      'repo/apps/api/CLAUDE.md': 'SECOND CHOICE',
      'repo/apps/web/AGENTS.md': 'No inline styles.',
    });
    const { endpoint, model } = claude('claude-opus-5-5', { replies: () => 'Done.' });
    const caps = testCaps([projectInstructions({ root: dir.at('repo'), ...options })]);
    const chat = host.chat({ caps, model, endpoint });
    const seen = (overrides?) => chat.say('Hello.', overrides).then(() => endpoint.requests.at(-1).text);
    return { dir, caps, seen };
  }

  test('reads one file a folder, from the root down', async () => {
    const { dir, seen } = setUp({ folder: 'apps/api', fileNames: ['AGENTS.md', 'CLAUDE.md'] });
    const text = await seen();
    expect(text).toMatch(/Use tabs.*Apps are small.*apps\/api\/AGENTS.md.*Version each route/s);
    expect(text).not.toMatch(/ABOVE|SECOND|inline styles|\ufeff/);
    expect(text).not.toContain(dir.path);
  });

  test('an edit and a move are appended', async () => {
    const { dir, seen } = setUp({ folder: ({ context }) => context?.cwd });
    await seen();
    dir.write('repo/AGENTS.md', 'Use spaces.');
    expect(await seen()).toMatch(/Use tabs.*Hello.*Use spaces/s);
    expect(await seen({ context: { cwd: dir.at('repo/apps/web') } })).toMatch(/Use spaces.*No inline styles/s);
  });

  test('a link out of the project is refused, and the last text stands', async () => {
    const { dir, caps, seen } = setUp();
    await seen();
    dir.remove('repo/AGENTS.md');
    dir.link('repo/AGENTS.md', 'AGENTS.md');
    expect(await seen()).not.toMatch(/ABOVE|no longer/);
    expect(caps.warnings).toEqual([expect.stringContaining('links to a file outside "root"')]);
  });
});

test('bad options fail at construction', () => {
  const dir = folder();
  expect(() => projectInstructions({ root: dir.at('typo') })).toThrow('is not a folder');
  expect(() => projectInstructions({ root: dir.path, folder: '../x' })).toThrow('is outside "root"');
});
