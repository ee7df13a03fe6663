// An agent reads a file through the reference filesystem server. A write waits for approval.
import { fileURLToPath } from 'node:url';
import { generateText, isStepCount } from 'ai';
import { capabilities, inMemoryStore, mcp } from 'capstan';
import { exampleModel } from './support/model.ts';

const folder = fileURLToPath(new URL('.', import.meta.url));
const program = fileURLToPath(import.meta.resolve('@modelcontextprotocol/server-filesystem/dist/index.js'));

const model = exampleModel(
  { calls: [{ name: 'files_read_text_file', input: { path: `${folder}README.md`, head: 1 } }] },
  { calls: [{ name: 'files_write_file', input: { path: `${folder}title.txt`, content: 'Examples' } }] },
);

const servers = mcp({
  servers: {
    files: {
      command: process.execPath,
      args: [program, folder],
      include: ['read_text_file', 'list_*', 'write_file'],
      approval: ['write_file'],
    },
  },
});
const caps = capabilities([servers], { store: inMemoryStore() });

for (const { name, state, tools } of await servers.status()) console.log(`${name} is ${state}: ${tools.join(', ')}`);

const { content } = await generateText({
  model,
  prompt: `Copy the title of ${folder}README.md to title.txt beside it.`,
  stopWhen: isStepCount(5),
  ...(await caps.call({ session: 'chat-1' })),
});
for (const part of content) {
  if (part.type === 'tool-result') console.log(`${part.toolName} gave`, part.output);
  if (part.type === 'tool-approval-request') console.log(`${part.toolCall.toolName} waits for approval.`);
}

await caps.close();
