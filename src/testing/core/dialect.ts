import type { Block, CreateBlock } from './block.ts';
import type { KeySettings, Position } from './prefix.ts';
import type { Answer, Prices, ScriptedError, Usage } from './types.ts';

export interface Incoming<Body> {
  url: string;
  headers: Record<string, string>;
  body: Body;
  createBlock: CreateBlock;
}

/** What a request reads and writes. `commit` stores the entries, and runs when the response starts. */
interface Charge {
  read: number;
  written: number;
  /** The part of `written` that has the longer lifetime. */
  longWritten: number;
  commit(answer: Answer): void;
}

export type Billing = (positions: readonly Position[], now: number) => Charge;

export type Failure = Pick<ScriptedError, 'message' | 'code'> & { status?: number };

export interface Outgoing extends Answer {
  /** Unique in this process. */
  id: string;
  usage: Usage;
  longWritten: number;
}

export interface Framing {
  contentType: string;
  event(event: unknown): Uint8Array;
  error(body: unknown, status: number): Uint8Array;
}

/** How a provider spells its responses. */
export interface Writer {
  framing: Framing;
  body(answer: Outgoing): unknown;
  /** A stream that fails ends after `opening`; one that is cut ends after `content`. */
  events(answer: Outgoing): { opening: unknown[]; content: unknown[]; closing: unknown[] };
  error(failure: Failure, inStream: boolean): unknown;
}

/** One request as a provider understands it. */
export interface Exchange {
  model: string;
  stream: boolean;
  blocks: Block[];
  /** The index of the first one-off block, where the provider's rule is not the usual one. */
  oneOffFrom?: number;
  toolNames: string[];
  settings: KeySettings;
  refusal: string | undefined;
  overflow(tokens: number, window: number): Failure;
  billing: Billing;
  writer: Writer;
}

export interface Dialect<Body> {
  callIdPrefix: string;
  prices?: Partial<Prices>;
  read(request: Incoming<Body>): Exchange;
}
