import { fileURLToPath } from 'node:url';
import type { Reply } from 'capstan/testing';

export const project = fileURLToPath(new URL('project/', import.meta.url));

export interface Turn {
  readonly say: string;
  /** What the emulated model does before it answers. A live one decides for itself. */
  readonly call?: { name: string; input: object };
  /** What happens in the application before the turn. */
  readonly event?: 'mode change' | 'reminder' | 'revert';
}

export const TURNS: readonly Turn[] = [
  { say: 'We are about to release Tidepool 2.0. Can you help?' },
  { say: `What is in ${project}?`, call: { name: 'files_list_directory', input: { path: project } } },
  { say: 'Read the changes.', call: { name: 'files_read_text_file', input: { path: `${project}CHANGES.txt` } } },
  {
    say: 'Remember that I write in British English.',
    call: { name: 'remember', input: { text: 'Writes in British English.' } },
  },
  {
    say: 'Use the skill for release notes, and plan them.',
    call: { name: 'load_skill', input: { name: 'release-notes' } },
  },
  {
    say: 'Have the reviewer check whether renaming "retries" breaks anyone.',
    call: { name: 'delegate', input: { agent: 'reviewer', task: 'Does renaming the option "retries" break users?' } },
  },
  { say: 'Now draft the notes.', event: 'mode change' },
  { say: 'Make them shorter.', event: 'reminder' },
  { say: 'Add a joke.' },
  { say: 'Add a word of thanks instead.', event: 'revert' },
  { say: 'What is left to do?', call: { name: 'files_read_text_file', input: { path: `${project}TODO.txt` } } },
  { say: 'Thank you.' },
];

const PARAGRAPH = 'Here is where we stand, what I would do next, and why that order is the safest for your users. ';

export const scriptedReplies = (): Reply[] =>
  TURNS.flatMap(({ call }, turn) => [
    ...(call ? [{ calls: [call] }] : []),
    `Step ${turn + 1}. ${PARAGRAPH.repeat(10)}`,
  ]);
