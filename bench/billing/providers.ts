import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import type { LanguageModelV4 } from '@ai-sdk/provider';
import {
  anthropicEndpoint,
  type Endpoint,
  type EndpointOptions,
  implicitPrefixEndpoint,
  openaiEndpoint,
} from 'capstan/testing';

/** A real provider package, connected to an endpoint that answers with the given options. */
export type Provider = (options: EndpointOptions) => { endpoint: Endpoint; model: LanguageModelV4 };

const claude =
  (id: string): Provider =>
  (options) => {
    const endpoint = anthropicEndpoint(options);
    return { endpoint, model: createAnthropic({ apiKey: 'none', fetch: endpoint.fetch })(id) };
  };

export const providers = {
  anthropic: claude('claude-opus-5'),
  binding: claude('claude-opus-5-5'),
  openai(options) {
    const endpoint = openaiEndpoint(options);
    return { endpoint, model: createOpenAI({ apiKey: 'none', fetch: endpoint.fetch })('gpt-5.6') };
  },
  implicit(options) {
    const endpoint = implicitPrefixEndpoint(options);
    const settings = { name: 'local', baseURL: 'http://local.test/v1', includeUsage: true, fetch: endpoint.fetch };
    return { endpoint, model: createOpenAICompatible(settings)('local') };
  },
} satisfies Record<string, Provider>;
