// All that this agent knows and can do is in agent.yaml. mastra.ts runs the same file on Mastra.
import { generateText, isStepCount, type ModelMessage } from 'ai';
import { loadCapabilities } from 'capstan/config';
import { model, onReport, questions } from './conversation.ts';

const caps = await loadCapabilities(new URL('agent.yaml', import.meta.url), { onReport });

const messages: ModelMessage[] = [];
for (const question of questions) {
  console.log(`Customer: ${question}`);
  messages.push({ role: 'user', content: question });
  const call = await caps.call({ session: 'chat-1', user: 'customer-1' });
  const reply = await generateText({ model, messages, stopWhen: isStepCount(10), ...call });
  messages.push(...reply.responseMessages);
  console.log(`Agent: ${reply.finalStep.text}`);
}
await caps.close();
