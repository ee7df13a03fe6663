// All that this agent knows and can do is in agent.yaml. ai-sdk.ts runs the same file on the AI SDK.
import { Agent } from '@mastra/core/agent';
import { InMemoryStore } from '@mastra/core/storage';
import { Memory } from '@mastra/memory';
import { loadCapabilities } from 'capstan/config';
import { mastraProcessor } from 'capstan/mastra';
import { model, onReport, questions } from './conversation.ts';

const caps = await loadCapabilities(new URL('agent.yaml', import.meta.url), { onReport });

const agent = new Agent({
  id: 'shop',
  name: 'Shop',
  model,
  instructions: '',
  memory: new Memory({ storage: new InMemoryStore(), options: { messageHistory: { maxTokens: 150_000 } } }),
  inputProcessors: [mastraProcessor(caps)],
});

for (const question of questions) {
  console.log(`Customer: ${question}`);
  const reply = await agent.generate(question, { memory: { thread: 'chat-1', resource: 'customer-1' } });
  console.log(`Agent: ${reply.text}`);
}
await caps.close();
