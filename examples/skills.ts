// Skills from a folder. One is added in mid-conversation, and the cached prefix holds.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { generateText, isStepCount, type ModelMessage } from 'ai';
import { capabilities, inMemoryStore, skills } from 'capstan';
import { exampleModel } from './support/model.ts';

const folder = mkdtempSync(join(tmpdir(), 'skills-'));
function saveSkill(name: string, description: string, instructions: string) {
  mkdirSync(join(folder, name));
  writeFileSync(
    join(folder, name, 'SKILL.md'),
    `---\nname: ${name}\ndescription: ${description}\n---\n${instructions}\n`,
  );
}
saveSkill('release-notes', 'Write release notes.', 'Follow layout.md.');
writeFileSync(join(folder, 'release-notes', 'layout.md'), 'One line a change, each starting with Added or Fixed.');

const model = exampleModel(
  { calls: [{ name: 'load_skill', input: { name: 'release-notes' } }] },
  { calls: [{ name: 'read_skill_file', input: { name: 'release-notes', path: 'layout.md' } }] },
  'Added dark mode.',
  'Dark mode is here. Your eyes can rest.',
);

const caps = capabilities([skills({ paths: [folder] })], {
  store: inMemoryStore(),
  onReport: ({ rebuild }) =>
    console.log(`  request: ${rebuild ? `rebuilt (${rebuild.cause})` : 'no sent text changed'}`),
});

const messages: ModelMessage[] = [];
async function say(content: string) {
  console.log(`User: ${content}`);
  messages.push({ role: 'user', content });
  const result = await generateText({
    model,
    messages,
    stopWhen: isStepCount(10),
    ...(await caps.call({ session: 'demo' })),
  });
  messages.push(...result.responseMessages);
  for (const { toolName, input } of result.toolCalls) console.log(`  ${toolName} ${JSON.stringify(input)}`);
  console.log(`Agent: ${result.finalStep.text}`);
}

try {
  await say('We shipped dark mode. Write the release notes.');
  saveSkill('announce', 'Announce a release.', 'Two short sentences, and no exclamation marks.');
  await say('/announce it');
} finally {
  await caps.close();
  rmSync(folder, { recursive: true });
}
