import { tool } from 'ai';
import { compaction, defineCapability, estimateTokens, skills } from 'capstan';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { page, script } from '../compaction/support.ts';
import { folder, markdown } from '../support/folder.ts';
import { claude, hosts, testCaps } from '../support/hosts.ts';

const skill = (description: string, body: string, fields = {}) => markdown({ description, ...fields }, body);
const load = (name: string) => ({ calls: [{ name: 'load_skill', input: { name } }] });
const count = (text: string, part: string) => text.split(part).length - 1;

describe.each(hosts)('$name', (host) => {
  function setUp(options = {}, { others = [], ...chatOptions } = {}) {
    const dir = folder({
      'in/tune/SKILL.md': skill('Tune a guitar.', 'Start with low E.'),
      'in/tune/charts/open-g.md': 'D G D G B D',
      'in/tune/.env': 'TOKEN=private',
      'in/tune/fork.wav': Uint8Array.of(0, 255, 1),
      'in/book/SKILL.md': skill('Book a hall.', 'Ring about $ARGUMENTS.', { 'disable-model-invocation': true }),
      'in/book/halls.txt': 'Corn Exchange',
      'in/mix/SKILL.md': skill('Mix a track.', 'Drums first.', { 'user-invocable': false }),
      'in/broken/SKILL.md': 'No fields.',
      'outside.txt': 'OUTSIDE',
    });
    const { endpoint, model } = claude('claude-opus-5-5', { replies: () => 'Done.' });
    const caps = testCaps([skills({ paths: [dir.at('in')], ...options }), ...others]);
    const chat = host.chat({ caps, model, endpoint, ...chatOptions });
    const call = async (name, input) => {
      endpoint.reply({ calls: [{ name, input }] });
      return (await chat.say('Go on.')).toolResults[0];
    };
    return { dir, endpoint, caps, chat, call, seen: () => endpoint.requests.at(-1).text };
  }

  test('the catalogue comes first, then the body, then a file', async () => {
    const { chat, caps, call, seen, dir } = setUp();
    await chat.say('Hello.');
    expect(seen()).toContain('Tune a guitar.');
    expect(seen()).not.toMatch(/low E|Book a hall/);
    expect((await call('load_skill', { name: 'tune' })).output).toBe(
      '<skill name="tune">\nStart with low E.\n</skill>\nFiles: fork.wav, charts/open-g.md',
    );
    await call('read_skill_file', { name: 'tune', path: '.\\charts\\open-g.md' });
    expect(seen()).toContain('D G D G B D');
    expect(seen()).not.toContain(dir.path);
    expect(caps.warnings).toEqual([expect.stringMatching(/broken.SKILL\.md: it has no frontmatter/)]);
  });

  test("nothing is read from outside a skill's folder, nor a private file", async () => {
    const { dir, call, seen } = setUp();
    dir.link('in/tune/leak.txt', 'outside.txt');
    dir.link('in/tune/up', '.');
    dir.link('in/tune/alias.md', 'in/tune/charts/open-g.md');
    for (const path of ['../../outside.txt', 'leak.txt', 'up/outside.txt', dir.at('outside.txt'), '.env', 'a\0b']) {
      expect(await call('read_skill_file', { name: 'tune', path })).toMatchObject({
        isError: true,
        output: expect.stringMatching(/Its files: alias.md, fork.wav, charts\/open-g.md$/),
      });
    }
    expect((await call('read_skill_file', { name: 'tune', path: 'fork.wav' })).output).toContain('not UTF-8 text');
    expect((await call('read_skill_file', { name: 'tune', path: 'alias.md' })).output).toBe('D G D G B D');
    expect(seen()).not.toMatch(/OUTSIDE|TOKEN=/);
  });

  test('a skill that is added, edited or removed is appended by itself', async () => {
    const { dir, chat, seen, endpoint } = setUp({}, { instructions: 'Long enough to be cached. '.repeat(1000) });
    await chat.say('One.');
    dir.write('in/pack/SKILL.md', skill('Pack the van.', 'Amps first.'));
    await chat.say('Two.');
    expect(seen()).toMatch(/Two\..*Pack the van/s);
    dir.write('in/pack/SKILL.md', skill('Pack the bus.', 'Amps first.'));
    await chat.say('Three.');
    expect(seen()).toMatch(/Three\..*Pack the bus/s);
    dir.remove('in/pack');
    await chat.say('Four.');
    expect(seen()).toMatch(/Four\..*pack.*no longer/s);
    expect(count(seen(), 'Tune a guitar.')).toBe(1);
    expect(endpoint.bill().repaid).toBe(0);
  });

  test('a skill that the agent writes can be loaded in the same turn', async () => {
    const save = tool({
      inputSchema: z.object({}),
      execute: () => dir.write('in/new/SKILL.md', skill('Fresh.', 'Just written.')) ?? 'Saved.',
    });
    const { dir, endpoint, chat } = setUp({}, { tools: { save } });
    endpoint.reply({ calls: [{ name: 'save', input: {} }] }, load('new'));
    expect((await chat.say('Learn.')).toolResults[1].output).toContain('Just written.');
  });

  test('an edit to a loaded skill reaches the model once', async () => {
    const { dir, chat, call, seen } = setUp();
    await call('load_skill', { name: 'tune' });
    dir.write('in/tune/SKILL.md', skill('Tune a guitar.', 'Start with A.'));
    await chat.say('Again.');
    expect(seen()).toMatch(/low E.*Again\..*Start with A/s);
    expect((await call('load_skill', { name: 'tune' })).output).toBe('Already loaded.');
    expect(count(seen(), 'Start with A.')).toBe(1);
  });

  test('"already loaded" ends with a revert', async () => {
    const { chat, call } = setUp({}, { branches: true });
    await call('load_skill', { name: 'tune' });
    expect((await call('load_skill', { name: 'Tune' })).output).toBe('Already loaded.');
    chat.revert(2);
    expect((await call('load_skill', { name: 'tune' })).output).toContain('low E');
  });

  test('"already loaded" ends when a summary covers the text', async () => {
    const summarise = defineCapability({
      id: 'summarise',
      edits: ({ messages, summary }) =>
        messages.length >= 5 && !summary ? [{ type: 'summary', before: 4, text: 'We met.', urgency: 'now' }] : [],
    });
    const { call, seen } = setUp({}, { others: [summarise], endpoint: undefined });
    await call('load_skill', { name: 'tune' });
    expect((await call('load_skill', { name: 'tune' })).output).toContain('low E');
    expect(seen()).toContain('We met.');
    expect(count(seen(), 'low E')).toBe(1);
  });

  test.each([
    ['holds while compaction() keeps the text in its summary', 'Start with low E.', /^Already loaded\.$/],
    ['ends when the text is too long for that', `Start with low E. ${page('tune', 2_400)}`, /low E/],
  ])('"already loaded" %s', async (_, instructions, answer) => {
    const { next, replies } = script();
    const { endpoint, model } = claude('claude-opus-5-5', { replies });
    const inline = { tune: { description: 'Tune a guitar.', instructions } };
    const caps = testCaps([
      skills({ inline }),
      compaction({ window: 12_000, keepRecent: 500, maxResultTokens: 3_000 }),
    ]);
    const chat = host.chat({ caps, model });
    const seen = () => endpoint.requests.at(-1).text;
    next(load('tune'));
    for (let turn = 0; turn < 20 && !(turn > 0 && seen().includes('NOTES-1')); turn++) await chat.say(page(turn, 900));
    expect(seen()).toContain('NOTES-1');
    next(load('tune'));
    expect((await chat.say('Tune it.')).toolResults[0].output).toMatch(answer);
    expect(count(seen(), 'low E')).toBe(1);
  });

  test('a hidden skill opens only to the user, whose words stay in the user role', async () => {
    const { chat, call, seen } = setUp();
    expect((await call('load_skill', { name: 'book' })).output).toBe('No skill matches.');
    expect((await call('read_skill_file', { name: 'book', path: 'halls.txt' })).isError).toBe(true);
    await chat.say('/book a Friday');
    expect(seen()).toMatch(/\/book a Friday.*Ring about \$ARGUMENTS/s);
    expect((await call('read_skill_file', { name: 'book', path: 'halls.txt' })).output).toBe('Corn Exchange');
    await chat.say('/mix it, or /tune it');
    expect(seen()).not.toMatch(/Drums first|low E|no longer/);
    expect([count(seen(), 'Ring about'), count(seen(), 'a Friday')]).toEqual([1, 1]);
  });

  test('always-on and matched skills arrive as parts', async () => {
    const match = ({ messages }) => (JSON.stringify(messages).includes('flat') ? ['tune'] : []);
    const { chat, call, seen, caps } = setUp({ always: ['mix', 'tuen'], match });
    await chat.say('Hello.');
    expect(seen()).toMatch(/Drums first.*Hello/s);
    expect(seen()).not.toMatch(/Mix a track|low E/);
    await chat.say('It sounds flat.');
    expect(seen()).toMatch(/sounds flat.*low E/s);
    expect((await call('load_skill', { name: 'tune' })).output).toBe('Already loaded.');
    expect(caps.warnings.join()).toContain('Did you mean "tune"?');
  });

  test('inline skills have files, any name is data, and tools can be renamed', async () => {
    const name = '__proto__ "x"';
    const inline = { [name]: { description: 'Odd.', instructions: 'Carry on.', files: { 'a/b.md': 'Inline file.' } } };
    const { call } = setUp({ inline, showFolder: true, toolNames: { load_skill: 'open', read_skill_file: 'peek' } });
    expect((await call('open', { name })).output).toContain('Carry on.\n</skill>\nFiles: a/b.md');
    expect((await call('open', { name })).output).toBe('Already loaded.');
    expect((await call('peek', { name, path: 'a/b.md' })).output).toBe('Inline file.');
    expect((await call('peek', { name, path: 'constructor' })).isError).toBe(true);
    expect((await call('open', { name: 'tune' })).output).toMatch(/Folder: .*in.tune/);
  });

  test('past its budget the catalogue is searched', async () => {
    const { call, seen } = setUp({ inline: filler(2000) });
    expect((await call('load_skill', { name: 'a guitar that needs tuning' })).output).toContain('tune: Tune a guitar.');
    expect(seen()).toContain('give load_skill keywords');
    expect((await call('load_skill', { name: 'tune' })).output).toContain('low E');
  });
});

function filler(length: number) {
  const description = 'File one more form. '.repeat(20);
  return Object.fromEntries(Array.from({ length }, (_, i) => [`form-${i}`, { description, instructions: 'File it.' }]));
}

test.each([
  [10, 10, /(File one more form\. ){19}/],
  [25, 25, /(File one more form\. ){11}/],
  [60, 60, /(form\. File one more ){2}/],
  [150, 150, /abridged/],
  [2000, undefined, /abridged/],
])('the catalogue of %i skills keeps to its budget on the wire', async (length, listed, sign) => {
  const sent = async (inline) => {
    const { endpoint, model } = claude('claude-opus-5-5', { replies: () => 'Done.' });
    await hosts[0].chat({ caps: testCaps([skills({ inline })]), model, endpoint }).say('Hello.');
    return endpoint.requests[0].text;
  };
  const [text, bare] = [await sent(filler(length)), await sent({})];
  expect(estimateTokens(text) - estimateTokens(bare)).toBeLessThanOrEqual(2000);
  expect(text).toMatch(sign);
  if (listed) expect(new Set(text.match(/form-\d+/g)).size).toBe(listed);
});
