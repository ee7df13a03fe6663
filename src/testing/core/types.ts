import type { Block } from './block.ts';

export interface ScriptedCall {
  name: string;
  input: unknown;
  /** By default, an id that no endpoint in this process has used. */
  id?: string;
}

export interface ScriptedAnswer {
  text?: string;
  reasoning?: string;
  calls?: ScriptedCall[];
  /** In the provider's own spelling, such as `max_tokens` or `length`. */
  stopReason?: string;
  /** Drops the connection after this many characters of `text`, before any tool call. */
  cutAfter?: number;
}

export interface ScriptedError {
  status: number;
  message: string;
  /** The provider's error code, such as `context_length_exceeded`. */
  code?: string;
  /** Replaces the provider's error body. A string is sent as it is. */
  body?: unknown;
  /** Response headers, such as `retry-after-ms`. */
  headers?: Record<string, string>;
  /** Answers a streaming request with status 200, then an error event. */
  inStream?: boolean;
}

export type ReplyFunction = (request: LoggedRequest) => Reply | Promise<Reply>;
export type Reply = string | ScriptedAnswer | { error: ScriptedError } | ReplyFunction;

export interface Usage {
  /** All input tokens: `read + written + uncached`. */
  input: number;
  read: number;
  written: number;
  uncached: number;
  output: number;
}

/** What the model said. */
export interface Answer {
  text: string;
  reasoning: string;
  calls: Required<ScriptedCall>[];
  stopReason?: string | undefined;
}

export interface LoggedRequest {
  /** Its place in `endpoint.requests`. */
  index: number;
  url: string;
  headers: Record<string, string>;
  /** The parsed JSON, as sent. */
  body: Record<string, unknown>;
  model: string;
  /** The prompt, flattened in cache order. */
  blocks: Block[];
  /** The tools that the model can call now, after native additions, removals and allow-lists. */
  toolNames: string[];
  /** Everything that the model can see now, one block a line. */
  readonly text: string;
  /** All zero unless the request was answered. */
  usage: Usage;
  /** In uncached input tokens. */
  cost: number;
  /**
   * Tokens paid for again: those not read from cache although an earlier answered request to this model held them in
   * the very same prefix, or the last such request held the same block anywhere. One-off text after the last
   * assistant turn is not counted.
   */
  repaid: number;
  /** Set once the request has been answered, even if the answer was then cut short. */
  answer?: Answer;
  /** Why the provider's rules refused it. */
  refusal?: string;
  /** The message of a scripted error, or of the abort that came before the answer. */
  error?: string;
  /** `Date.now()` on arrival. */
  at: number;
}

export interface Bill extends Usage {
  requests: number;
  refusals: number;
  cost: number;
  repaid: number;
}

/** The price of a token, as a multiple of an uncached input token. */
export interface Prices {
  read: number;
  write: number;
  /** A write with the provider's longer lifetime. */
  longWrite: number;
  output: number;
}

export interface EndpointOptions {
  /** Decides the reply when the queue is empty. */
  replies?: ReplyFunction;
  /** The most input tokens that a request may hold. No limit by default. */
  window?: number;
  prices?: Partial<Prices>;
  /** By default a quarter of the characters, rounded up. */
  countTokens?: (text: string) => number;
  /** With `usage`, the log drops each request's `body`, `blocks`, `text` and `toolNames` once it is answered. */
  keep?: 'all' | 'usage';
}

export interface Endpoint {
  /** Give this to a provider package. It opens no connection. */
  fetch: typeof globalThis.fetch;
  /** Queues replies, one a request. A refused request takes none. */
  reply(...replies: Reply[]): void;
  /** Every request, in order of arrival. */
  readonly requests: LoggedRequest[];
  bill(): Bill;
}
