import { Agent } from '@mastra/core/agent';
import { InMemoryStore } from '@mastra/core/storage';
import { createTool } from '@mastra/core/tools';
import { Memory } from '@mastra/memory';
import { capabilities, defineCapability, inMemoryStore, toolset } from 'capstan';
import { fromMastraTools, mastraProcessor } from 'capstan/mastra';
import { z } from 'zod';
import { exampleModel } from './support/model.ts';

let isOpen = true;
const hours = defineCapability({
  id: 'hours',
  instructions: () => (isOpen ? 'The warehouse is open.' : 'The warehouse is closed until Monday.'),
});

const findOrder = createTool({
  id: 'find_order',
  description: 'Finds an order by its number.',
  inputSchema: z.object({ order: z.number() }),
  execute: async ({ order }) => ({ order, status: 'packed' }),
});

const caps = capabilities([hours, toolset({ id: 'shop', tools: fromMastraTools({ find_order: findOrder }) })], {
  store: inMemoryStore(),
  onReport: ({ usage }) => console.log(`  (${usage?.read} of ${usage?.input} input tokens came from the cache)`),
});

const agent = new Agent({
  id: 'support',
  name: 'Support',
  model: exampleModel(
    { calls: [{ name: 'find_order', input: { order: 7 } }] },
    'Order 7 is packed.',
    'It ships on Monday, when the warehouse opens.',
  ),
  // Repeated only because providers cache no prompt of under a few hundred tokens.
  instructions: 'Help the customer with their orders, and answer in one sentence. '.repeat(60),
  memory: new Memory({ storage: new InMemoryStore(), options: { messageHistory: { maxTokens: 150_000 } } }),
  inputProcessors: [mastraProcessor(caps)],
});

async function say(text: string) {
  console.log(`Customer: ${text}`);
  const reply = await agent.generate(text, { memory: { thread: 'chat-1', resource: 'customer-1' } });
  console.log(`Agent: ${reply.text}`);
}

await say('Where is order 7?');
isOpen = false; // The change is appended, so the next request still reads the cache.
await say('When will it ship?');
await caps.close();
