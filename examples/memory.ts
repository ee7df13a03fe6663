// A fact saved in one conversation is known in the next, to that user alone, until it is deleted.
import { generateText, isStepCount } from 'ai';
import { capabilities, inMemoryStore, memory } from 'capstan';
import type { Reply } from 'capstan/testing';
import { exampleModel } from './support/model.ts';

const suggestSnack: Reply = ({ text }) => (text.includes('peanuts') ? 'Apple slices: no peanuts.' : 'Trail mix.');
const model = exampleModel(
  { calls: [{ name: 'remember', input: { text: 'Is allergic to peanuts.' } }] },
  'I will remember that.',
  suggestSnack,
  suggestSnack,
);

const facts = memory();
const caps = capabilities([facts], { store: inMemoryStore() });

async function ask(user: string, session: string, prompt: string) {
  const { text } = await generateText({
    model,
    prompt,
    stopWhen: isStepCount(5),
    ...(await caps.call({ session, user })),
  });
  console.log(`${user}: ${prompt}\nagent: ${text}\n`);
}

await ask('ann', 'monday', 'Remember that I am allergic to peanuts.');
await ask('ann', 'tuesday', 'Suggest a snack.');
await ask('bob', 'tuesday', 'Suggest a snack.');

// What a settings page would do.
console.log(await facts.export({ user: 'ann' }));
for (const { id } of await facts.search({ user: 'ann', query: 'peanut' })) await facts.delete({ user: 'ann', id });
console.log('Facts left:', (await facts.list({ user: 'ann' })).length);

await caps.close();
