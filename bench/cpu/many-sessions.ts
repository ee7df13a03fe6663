// Prints the megabytes of heap in use after 10,000 sessions of 40 messages have passed through one instance.
import { generateText } from 'ai';
import { capabilities, compaction, inMemoryStore, memory, sqliteStore } from 'capstan';
import { idleModel } from './idle-model.ts';
import { history, words, zodTools } from './inputs.ts';

const [file] = process.argv.slice(2);
const caps = capabilities([memory(), compaction()], { store: file ? sqliteStore(file) : inMemoryStore() });
const [model, tools, instructions] = [idleModel(), zodTools(10), words(6000)];
const stored = JSON.stringify([...history(40), { role: 'user', content: 'Go on.' }]);

for (let n = 0; n < 10_000; n++) {
  const prepared = await caps.call({ session: `s${n}`, user: `u${n}`, tools });
  await generateText({ model, instructions, messages: JSON.parse(stored), ...prepared });
}
globalThis.gc?.();
console.log(Math.round(process.memoryUsage().heapUsed / 1e6).toString());
await caps.close();
