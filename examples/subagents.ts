// A researcher with a tool of its own, then a critic that is forked from the conversation.
import { isStepCount, streamText, tool } from 'ai';
import { capabilities, type Delegation, inMemoryStore, subagents } from 'capstan';
import { z } from 'zod';
import { exampleModel } from './support/model.ts';

const halls = tool({
  description: 'List the halls for hire.',
  inputSchema: z.object({}),
  execute: () => [
    { name: 'Corn Exchange', seats: 400, stepFree: false },
    { name: 'Boat House', seats: 90, stepFree: true },
  ],
});

const caps = capabilities(
  [
    subagents({
      agents: {
        researcher: {
          description: 'Finds venues.',
          instructions: 'Answer in one sentence.',
          model: exampleModel(
            { calls: [{ name: 'halls', input: {} }] },
            'Only the Corn Exchange seats 200, but it has steps.',
          ),
          tools: { halls },
        },
        critic: { description: 'Finds the flaw in the plan so far.', mode: 'fork' },
      },
    }),
  ],
  { store: inMemoryStore() },
);

const result = streamText({
  model: exampleModel(
    { calls: [{ name: 'delegate', input: { agent: 'researcher', task: 'Find a hall for 200 people.' } }] },
    { calls: [{ name: 'delegate', input: { agent: 'critic', task: 'What is wrong with that hall?' } }] },
    'Two guests use wheelchairs, and it has steps.',
    'Book the Corn Exchange, and hire a ramp.',
  ),
  prompt: 'Find a hall for 200 guests, two of them in wheelchairs. Then have the choice checked.',
  stopWhen: isStepCount(10),
  ...(await caps.call({ session: 'demo' })),
});

for await (const part of result.stream) {
  if (part.type === 'error') throw part.error;
  if (part.type !== 'tool-result') continue;
  const { agent, status, text, toolCalls, usage } = part.output as Delegation;
  if (status === 'running') console.log(`  ${agent} is working; tool calls so far: ${toolCalls.length}`);
  else if (!part.preliminary) console.log(`${agent} (${status}, ${usage.input} input tokens): ${text}`);
}
console.log(`Agent: ${(await result.finalStep).text}`);
await caps.close();
