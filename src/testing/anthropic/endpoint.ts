import { type LookBack, markBilling } from '../billing/marks.ts';
import { createEndpoint } from '../core/create-endpoint.ts';
import type { Exchange, Incoming } from '../core/dialect.ts';
import type { KeySettings } from '../core/prefix.ts';
import type { Endpoint, EndpointOptions } from '../core/types.ts';
import { thinkingBinder } from './bound-thinking.ts';
import { type ClaudeModel, claudeModel } from './models.ts';
import { readPrompt } from './prompt.ts';
import { firstRefusal, type NativeCarrier } from './refusals.ts';
import { contentOf, type MessagesRequest } from './request.ts';
import { messagesWriter, onInvokeModel } from './writer.ts';

export interface AnthropicEndpointOptions extends EndpointOptions {
  /** The shortest prefix that is cached, in place of the model's own. */
  minimum?: number;
  /** How a mark counts the 20 positions it looks back. By default `runs`, but `blocks` on Bedrock and Vertex. */
  lookBack?: LookBack;
  /** Whether thinking is checked against its prefix, in place of the model's own rule. */
  bindThinking?: boolean;
  /** Features to refuse whatever the model, as a proxy or an older deployment would. */
  refuse?: readonly NativeCarrier[];
}

const BEDROCK_URL = /\/model\/([^/]+)\/invoke(-with-response-stream)?$/;
const VERTEX_URL = /\/([^/]+):(?:rawPredict|streamRawPredict)$/;

function keySettings(body: MessagesRequest, model: ClaudeModel): KeySettings {
  const { tool_choice: choice, thinking, output_config: output } = body;
  const cites = body.messages.some(({ content }) => contentOf(content).some((part) => part.citations?.enabled));
  return {
    system: [body.speed ?? 'standard', cites, output?.format],
    messages: [
      [choice?.type ?? 'auto', choice?.name, choice?.disable_parallel_tool_use ?? false],
      [thinking?.type, thinking?.budget_tokens, output?.effort ?? model.defaultEffort],
    ],
  };
}

/**
 * An in-process Anthropic Messages API that bills and refuses as the real one is documented to. It also answers as
 * Claude on Vertex and on Bedrock's InvokeModel.
 *
 * @example
 * ```ts
 * const endpoint = anthropicEndpoint();
 * endpoint.reply('Hello.');
 * const model = createAnthropic({ apiKey: 'test', fetch: endpoint.fetch })('claude-opus-5-5');
 * await generateText({ model, prompt: 'Hi' });
 * console.log(endpoint.bill());
 * ```
 */
export function anthropicEndpoint(options: AnthropicEndpointOptions = {}): Endpoint {
  const bind = thinkingBinder();

  function read({ url, headers, body, createBlock }: Incoming<MessagesRequest>): Exchange {
    const bedrock = BEDROCK_URL.exec(url);
    const cloud = bedrock ?? VERTEX_URL.exec(url);
    const id = cloud ? decodeURIComponent(cloud[1] as string) : (body.model ?? '');
    const model = claudeModel(id);
    const betas = bedrock ? (body.anthropic_beta ?? []) : (headers['anthropic-beta']?.split(/\s*,\s*/) ?? []);
    const { blocks, reasoning, toolNames } = readPrompt(body, model, createBlock);
    const drops = body.thinking?.block_binding?.prefix_mismatch_behavior === 'drop_block';
    const binds = options.bindThinking ?? model.bindsThinking;
    const binding = bind(blocks, reasoning, binds ? (drops ? 'drop' : 'refuse') : 'ignore');
    const checked = { body, blocks, model, betas, onBedrock: bedrock !== null, refuse: options.refuse ?? [] };
    const writer = messagesWriter(id, body.tools ?? [], binding);
    return {
      model: id,
      stream: bedrock ? bedrock[2] !== undefined : body.stream === true,
      blocks,
      toolNames: body.tool_choice?.type === 'none' ? [] : toolNames,
      settings: keySettings(body, model),
      refusal: firstRefusal(checked) ?? binding.refusal,
      overflow: (tokens, window) => ({
        message: bedrock
          ? 'Input is too long for requested model.'
          : `prompt is too long: ${tokens} tokens > ${window} maximum`,
      }),
      billing: markBilling({
        minimum: options.minimum ?? model.minimum,
        lookBack: options.lookBack ?? (cloud ? 'blocks' : 'runs'),
      }),
      writer: bedrock ? onInvokeModel(writer) : writer,
    };
  }

  return createEndpoint({ callIdPrefix: 'toolu_', read }, options);
}
