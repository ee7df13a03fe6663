// One replica of an application. The parent keeps the histories and plays the provider, both over IPC.
import { createAnthropic } from '@ai-sdk/anthropic';
import { generateText, isStepCount, tool } from 'ai';
import { z } from 'zod';
import { capabilities, defineCapability, memory, scopeOf, sqliteStore } from '../../src/index.ts';
import { postgresStore } from '../../src/stores/postgres/index.ts';

const [database, killAt] = process.argv.slice(2);
const store = database.startsWith('postgres:')
  ? postgresStore(new (await import('pg')).default.Pool({ connectionString: database, max: 4 }))
  : sqliteStore(database);

// A point is the moment before or after a change to the store.
let points = 0;
const pass = () => ++points === Number(killAt) && process.kill(process.pid, 'SIGKILL');
async function write(changes) {
  pass();
  await store.write(changes);
  pass();
}

const account = defineCapability({
  id: 'account',
  instructions: ({ user, context }) => [
    { id: 'owner', content: `The account belongs to ${user}.`, dynamic: true },
    { id: 'mode', content: `Mode: ${context.mode}.`, dynamic: true },
  ],
  tools: ({ user, context }) => ({
    sign_in: tool({
      description: `Signs in as ${user}.`,
      inputSchema: z.object({}),
      execute: (_, options) => `${context.token} accepted for ${scopeOf(options).user}`,
    }),
  }),
});

const caps = capabilities([memory(), account], {
  store: { ...store, write },
  onWarning: (warning) => process.send({ type: 'warning', warning }),
});
const awaited = new Map();

async function serve({ session, user, messages, mode }) {
  const fetch = (url, { body, headers }) =>
    new Promise((resolve) => {
      awaited.set(session, resolve);
      process.send({ type: 'request', session, url, init: { method: 'POST', body, headers } });
    });
  const { responseMessages } = await generateText({
    model: createAnthropic({ apiKey: 'test', fetch })('claude-opus-5-5'),
    instructions: 'Be kind. '.repeat(300),
    messages,
    maxRetries: 0,
    stopWhen: isStepCount(5),
    ...(await caps.call({ session, user, context: { mode, token: `token-of-${user}` } })),
  });
  return responseMessages;
}

process.on('disconnect', () => process.exit());
process.on('message', ({ type, ...message }) => {
  const { session } = message;
  if (type === 'response') return awaited.get(session)(new Response(message.body, { status: message.status }));
  serve(message).then(
    (added) => process.send({ type: 'done', session, added }),
    (error) => process.send({ type: 'done', session, error: error.stack }),
  );
});
process.send({ type: 'ready' });
