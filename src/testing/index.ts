export { type AnthropicEndpointOptions, anthropicEndpoint } from './anthropic/endpoint.ts';
export { type AppendOnlyOptions, assertAppendOnly, type Difference, firstDifference } from './append-only.ts';
export { deepseekEndpoint } from './chat/deepseek-endpoint.ts';
export { type ImplicitPrefixEndpointOptions, implicitPrefixEndpoint } from './chat/implicit-prefix-endpoint.ts';
export { type OpenRouterEndpointOptions, openrouterEndpoint } from './chat/openrouter-endpoint.ts';
export { type ConverseEndpointOptions, converseEndpoint } from './converse/endpoint.ts';
export type { Block } from './core/block.ts';
export type {
  Answer,
  Bill,
  Endpoint,
  EndpointOptions,
  LoggedRequest,
  Prices,
  Reply,
  ReplyFunction,
  ScriptedAnswer,
  ScriptedCall,
  ScriptedError,
  Usage,
} from './core/types.ts';
export { type GatewayEndpointOptions, gatewayEndpoint } from './gateway/endpoint.ts';
export { type GeminiEndpointOptions, geminiEndpoint } from './gemini/endpoint.ts';
export { type OpenAIEndpointOptions, openaiEndpoint } from './openai/endpoint.ts';
export { type StoreCheck, storeConformance } from './store-conformance.ts';
