import {
  createSummaryMessage,
  generateText,
  isLoopFinished,
  type LanguageModelMiddleware,
  type ModelMessage,
  splitMessages,
  wrapLanguageModel,
} from 'ai';
import type { Session } from '../scenario.ts';
import type { Contender } from './contender.ts';
import { changes, instructionsFor, type PeerOptions, peerTools, requestOptions, stateOf } from './peer.ts';

export interface AiSdkOptions extends PeerOptions {
  /** The input, in tokens, from which older history is summarised. */
  summariseAt: number;
  /** The tokens of history that a summary leaves. By default, the four exchanges of the AI SDK's guide. */
  keep?: number;
}

const QUESTION: ModelMessage = { role: 'user', content: 'Update the conversation summary.' };

/** The AI SDK alone, with the summarising `prepareStep` of its compaction guide. */
export function aiSdk(options: AiSdkOptions): Contender {
  const { tuned, summariseAt, keep } = options;
  const recent =
    keep === undefined ? { keepRecentExchanges: 4 } : { maxRecentTokens: keep, keepCurrentTurn: false, countTokens };

  return (stage) => {
    const { scenario, model, summariser } = stage;
    let chat: { session: Session; history: ModelMessage[]; told: Record<string, string>; input: number } | undefined;

    return {
      async answer(session, turn) {
        if (chat?.session !== session) chat = { session, history: [], told: {}, input: 0 };
        const current = chat;
        const state = stateOf(scenario, turn);
        const settings = {
          instructions: instructionsFor(scenario, turn, options),
          tools: peerTools(stage, turn, options),
          providerOptions: requestOptions(options),
          maxRetries: 0,
        };
        const news = (told?: Record<string, string>): ModelMessage[] =>
          tuned && changes(state, told) ? [{ role: 'user', content: changes(state, told) }] : [];

        async function compact(messages: ModelMessage[]): Promise<ModelMessage[]> {
          const split = splitMessages({ messages, ...recent });
          if (split.older.length === 0) return messages;
          // Asked behind the whole conversation, the question reads the cache.
          const request = tuned
            ? { ...settings, messages: [...messages, QUESTION] }
            : { instructions: 'Summarize the conversation concisely.', messages: [...split.older, QUESTION] };
          // A history that refers to deferred tools is refused without them.
          const tools = options.defer ? settings.tools : undefined;
          const { text } = await generateText({ model: summariser, tools, ...request });
          return [createSummaryMessage(text), ...split.recent, ...news()];
        }

        const { finalStep } = await generateText({
          ...settings,
          model,
          messages: [...current.history, ...news(current.told), { role: 'user', content: turn.prompt }],
          stopWhen: isLoopFinished(),
          async prepareStep({ messages }) {
            current.history = current.input < summariseAt ? messages : await compact(messages);
            return { messages: current.history };
          },
          onStepEnd({ usage }) {
            current.input = usage.inputTokens ?? 0;
          },
        });
        current.history = [...current.history, ...finalStep.response.messages];
        current.told = state;
      },
    };
  };
}

/** As the endpoints count: what the model reads, without the JSON around it. */
function countTokens(messages: readonly ModelMessage[]): number {
  const parts = messages.flatMap(({ content }): unknown[] =>
    typeof content === 'string' ? [{ text: content }] : content,
  );
  const texts = parts.map(Object).map(({ text, input, output }) => text ?? output?.value ?? input ?? '');
  return texts.reduce((sum, text) => sum + (typeof text === 'string' ? text : JSON.stringify(text)).length / 4, 0);
}

/** No real set-up: it keeps all history and calls MCP tools without ever sending their definitions. */
export const limit: Contender = (stage) => {
  const hidden = new Set(stage.scenario.mcpTools.map(({ name }) => name));
  const middleware: LanguageModelMiddleware = {
    transformParams: async ({ params }) => ({
      ...params,
      tools: params.tools?.filter(({ name }) => !hidden.has(name)),
    }),
  };
  const model = wrapLanguageModel({ model: stage.model, middleware });
  return aiSdk({ tuned: true, summariseAt: Number.POSITIVE_INFINITY })({ ...stage, model });
};
