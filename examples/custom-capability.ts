// A plan mode: static rules, a dynamic part from durable state, a tool that changes it, and a guard on other tools.
import { generateText, isStepCount, tool } from 'ai';
import { capabilities, defineCapability, inMemoryStore, type Scope, scopeOf } from 'capstan';
import { z } from 'zod';
import { exampleModel } from './support/model.ts';

const modeOf = async ({ state }: Scope) => (await state.session.get<string>('mode')) ?? 'plan';

const planMode = defineCapability({
  id: 'mode',
  contextSchema: z.object({ goal: z.string() }),
  instructions: async (scope) => [
    { id: 'rules', content: 'Plan mode forbids edits. Call exit_plan once the plan is agreed.', dynamic: false },
    { id: 'current', content: `Mode: ${await modeOf(scope)}.`, dynamic: true },
  ],
  tools: {
    exit_plan: tool({
      description: 'Leave plan mode.',
      inputSchema: z.object({}),
      async execute(_input, options) {
        await scopeOf(options).state.session.set('mode', 'build');
        return 'Done.';
      },
    }),
  },
  reminders: ({ context }) => `Keep to the goal: ${context.goal}`,
  async wrapTool(call) {
    if (call.toolName === 'edit' && (await modeOf(call)) === 'plan') throw new Error('Plan mode forbids edits.');
    return call.execute();
  },
});

const edit = { calls: [{ name: 'edit', input: { file: 'title.txt' } }] };
const caps = capabilities([planMode], { store: inMemoryStore() });
const { content } = await generateText({
  model: exampleModel(edit, { calls: [{ name: 'exit_plan', input: {} }] }, edit, 'The title is fixed.'),
  prompt: 'I agree to any plan. Fix the typo in title.txt.',
  stopWhen: isStepCount(5),
  ...(await caps.call({
    session: 'chat-1',
    context: { goal: 'fix the typo.' },
    tools: { edit: tool({ inputSchema: z.object({ file: z.string() }), execute: ({ file }) => `Edited ${file}.` }) },
  })),
});
for (const part of content) {
  if (part.type === 'tool-error') console.log(`${part.toolName} was stopped. ${part.error}`);
  if (part.type === 'tool-result') console.log(`${part.toolName}: ${part.output}`);
}

await caps.close();
