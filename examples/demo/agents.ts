import type { LanguageModelV4 } from '@ai-sdk/provider';
import { Agent, type ToolsInput } from '@mastra/core/agent';
import { asSchema, generateText, isStepCount, jsonSchema, type ModelMessage, type ToolSet } from 'ai';
import { mastraProcessor } from 'capstan/mastra';
import type { AppState, DemoToolset } from './toolset.ts';

export interface Setting {
  readonly model: LanguageModelV4;
  readonly instructions: string;
  readonly caps: DemoToolset;
  readonly app: AppState;
}

/** Answers a history, and gives the messages to add to it. */
export type Answerer = (setting: Setting, messages: ModelMessage[]) => Promise<ModelMessage[]>;

const user = 'maintainer';
const session = 'release';
const MAX_STEPS = 8;
const automaticCaching = { anthropic: { cacheControl: { type: 'ephemeral' } } } as const;

/** The usual way: whatever the capabilities say now, joined into the system prompt. */
async function systemPrompt({ model, instructions, caps, app }: Setting): Promise<string> {
  const { request } = await caps.inspect({ model, instructions, prompt: '.', user });
  const lead = request.prompt.slice(
    0,
    request.prompt.findLastIndex(({ role }) => role === 'user'),
  );
  const texts = lead.flatMap(({ content }) =>
    typeof content === 'string' ? content : content.flatMap((part) => (part.type === 'text' ? part.text : [])),
  );
  return [...texts, app.reminder ?? ''].join('\n\n');
}

/** Mastra by itself runs neither the AI SDK's asynchronous validators nor its generators. */
async function asPlainTools(tools: ToolSet): Promise<ToolsInput> {
  const entries = Object.entries(tools).map(async ([name, tool]) => [
    name,
    {
      ...tool,
      inputSchema: jsonSchema(await asSchema<unknown>(tool.inputSchema).jsonSchema),
      async execute(input: never, options: never) {
        const result = await tool.execute?.(input, options);
        return Symbol.asyncIterator in Object(result)
          ? (await Array.fromAsync(result as AsyncIterable<unknown>)).at(-1)
          : result;
      },
    },
  ]);
  return Object.fromEntries(await Promise.all(entries));
}

const asMastraInput = (messages: ModelMessage[]) => structuredClone(messages) as Parameters<Agent['generate']>[0];

export const HOSTS: Record<string, { withCapstan: Answerer; without: Answerer }> = {
  'AI SDK': {
    async withCapstan({ model, instructions, caps }, messages) {
      const stopWhen = isStepCount(MAX_STEPS);
      const result = await generateText({
        model,
        instructions,
        messages,
        stopWhen,
        ...(await caps.call({ session, user })),
      });
      return result.responseMessages;
    },
    async without(setting, messages) {
      const result = await generateText({
        model: setting.model,
        messages,
        tools: await setting.caps.tools({ user }),
        stopWhen: isStepCount(MAX_STEPS),
        providerOptions: automaticCaching,
        prepareStep: async () => ({ instructions: await systemPrompt(setting) }),
      });
      return result.responseMessages;
    },
  },
  Mastra: {
    async withCapstan({ model, instructions, caps }, messages) {
      const inputProcessors = [mastraProcessor(caps, { session: () => session, user: () => user })];
      const agent = new Agent({ id: 'demo', name: 'Demo', model, instructions, inputProcessors });
      const { response } = await agent.generate(asMastraInput(messages), { maxSteps: MAX_STEPS });
      return response.messages as ModelMessage[];
    },
    async without(setting, messages) {
      const tools = await asPlainTools(await setting.caps.tools({ user }));
      const agent = new Agent({ id: 'demo', name: 'Demo', model: setting.model, instructions: '', tools });
      const { response } = await agent.generate(asMastraInput(messages), {
        maxSteps: MAX_STEPS,
        providerOptions: automaticCaching,
        prepareStep: async () => ({ systemMessages: [{ role: 'system', content: await systemPrompt(setting) }] }),
      });
      return response.messages as ModelMessage[];
    },
  },
};
