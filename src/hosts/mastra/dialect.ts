// Mastra's model wrappers keep some shapes of older specifications. These functions convert to and from version 4.
import type {
  LanguageModelV2Usage,
  LanguageModelV4CallOptions,
  LanguageModelV4FinishReason,
  LanguageModelV4Message,
  LanguageModelV4Prompt,
  LanguageModelV4ToolResultOutput,
  LanguageModelV4Usage,
  SharedV4ProviderMetadata,
} from '@ai-sdk/provider';
import { toV4Usage } from '../../routes/older-usage.ts';

type Output = LanguageModelV4ToolResultOutput;
type Part = Exclude<LanguageModelV4Message['content'], string>[number];

/** Mastra stores `media` and `file-url` parts as JSON, and converts them for a model of any version. */
export function toMastraOutput(output: Output): Output {
  if (output.type !== 'content') return output;
  const value = output.value.map((part) => {
    if (part.type !== 'file') return part;
    const { data, ...rest } = part;
    if (data.type === 'url') {
      return { ...rest, type: part.mediaType.startsWith('image') ? 'image-url' : 'file-url', url: String(data.url) };
    }
    if (data.type !== 'data') return part;
    const base64 = typeof data.data === 'string' ? data.data : Buffer.from(data.data).toString('base64');
    return { ...rest, type: 'media', data: base64 };
  });
  return { ...output, value } as Output;
}

function toOlderPart(part: Part): unknown {
  if (part.type === 'file' && part.data.type === 'data') return { ...part, data: part.data.data };
  if (part.type === 'file' && part.data.type === 'url') return { ...part, data: part.data.url };
  if (part.type !== 'tool-result') return part;
  const { output } = part;
  return output.type === 'execution-denied'
    ? { ...part, output: { type: 'error-text', value: output.reason ?? 'Tool execution denied.' } }
    : { ...part, output: toMastraOutput(output) };
}

/** Version 2's shapes, from which each of Mastra's wrappers converts up. */
export function toOlderParams(params: LanguageModelV4CallOptions): unknown {
  return {
    ...params,
    prompt: params.prompt.map((message) =>
      message.role === 'system' ? message : { ...message, content: message.content.map(toOlderPart) },
    ),
    tools: params.tools?.map((tool) => (tool.type === 'provider' ? { ...tool, type: 'provider-defined' } : tool)),
  };
}

function withoutTime(part: Part): Part {
  const { providerOptions } = part;
  if (providerOptions?.mastra?.createdAt === undefined) return part;
  return {
    ...part,
    providerOptions: { ...providerOptions, mastra: { ...providerOptions.mastra, createdAt: undefined } },
  };
}

/** Mastra stamps the parts that it is given anew in each call, which would have the whole history hashed again. */
export function withoutTimes(prompt: LanguageModelV4Prompt): LanguageModelV4Prompt {
  return prompt.map((message) =>
    message.role === 'system' ? message : { ...message, content: message.content.map(withoutTime) },
  ) as LanguageModelV4Prompt;
}

/** A generated file's data as version 4 tags it. Any other part is returned as it is. */
export function withTaggedFile<PART extends { type: string }>(part: PART): PART {
  if ((part.type !== 'file' && part.type !== 'reasoning-file') || !('data' in part)) return part;
  const { data } = part;
  if (typeof data === 'string' && /^[a-z]+:/.test(data)) return { ...part, data: { type: 'url', url: new URL(data) } };
  return typeof data === 'string' || data instanceof Uint8Array ? { ...part, data: { type: 'data', data } } : part;
}

interface Finish {
  finishReason: LanguageModelV4FinishReason | string;
  usage?: LanguageModelV4Usage | LanguageModelV2Usage;
  providerMetadata?: SharedV4ProviderMetadata;
}

/** A router always says version 2, whichever version answers, so this goes by shape. */
export function toV4Finish({ finishReason: reason, usage, providerMetadata }: Finish): {
  finishReason: LanguageModelV4FinishReason;
  usage: LanguageModelV4Usage;
} {
  const finishReason =
    typeof reason === 'string' ? { unified: reason === 'unknown' ? 'other' : reason, raw: undefined } : reason;
  return {
    finishReason: finishReason as LanguageModelV4FinishReason,
    usage:
      typeof usage?.inputTokens === 'object'
        ? (usage as LanguageModelV4Usage)
        : toV4Usage(usage as LanguageModelV2Usage | undefined, providerMetadata),
  };
}
