import type { LanguageModelV2Usage, LanguageModelV4Usage, SharedV4ProviderMetadata } from '@ai-sdk/provider';

/**
 * In version 2 of the model specification, the providers that bill cache writes report them in metadata, and
 * count only uncached input.
 */
export function toV4Usage(
  usage: LanguageModelV2Usage | undefined,
  metadata: SharedV4ProviderMetadata = {},
): LanguageModelV4Usage {
  const { anthropic, bedrock } = metadata;
  const bedrockUsage = bedrock?.usage as { cacheWriteInputTokens?: number } | undefined;
  const written = anthropic?.cacheCreationInputTokens ?? bedrockUsage?.cacheWriteInputTokens;
  const cacheWrite = typeof written === 'number' ? written : undefined;
  const { inputTokens: counted, cachedInputTokens: cacheRead, outputTokens, reasoningTokens } = usage ?? {};
  const cached = (cacheRead ?? 0) + (cacheWrite ?? 0);
  const total = counted !== undefined && (anthropic || bedrock) ? counted + cached : counted;
  return {
    inputTokens: { total, noCache: total === undefined ? undefined : total - cached, cacheRead, cacheWrite },
    outputTokens: { total: outputTokens, text: undefined, reasoning: reasoningTokens },
  };
}
