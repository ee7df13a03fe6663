export { type AnthropicEndpointOptions, anthropicEndpoint } from './anthropic/endpoint.ts';
export { type AppendOnlyOptions, assertAppendOnly, type Difference, firstDifference } from './append-only.ts';
export { type ImplicitPrefixEndpointOptions, implicitPrefixEndpoint } from './chat/implicit-prefix-endpoint.ts';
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
