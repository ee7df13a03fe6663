import { type Block, blockFactory, startOfOneOff, sumTokens } from './block.ts';
import type { Dialect, Exchange, Outgoing } from './dialect.ts';
import { locate, Prefix } from './prefix.ts';
import { countRepaid } from './repaid.ts';
import { fail, respond } from './respond.ts';
import { play, uniqueId } from './script.ts';
import type { Answer, Bill, Endpoint, EndpointOptions, LoggedRequest, Prices, Reply, Usage } from './types.ts';

const DEFAULT_PRICES: Prices = { read: 0.1, write: 1.25, longWrite: 2, output: 0 };
const NO_USAGE: Usage = { input: 0, read: 0, written: 0, uncached: 0, output: 0 };

/** Rounds off floating-point dust, so that tests can compare costs exactly. */
const tidy = (cost: number) => Math.round(cost * 1e6) / 1e6;

function checkOptions({ window, keep, replies, prices = {} }: EndpointOptions): void {
  if (window !== undefined && !(window > 0)) {
    throw new TypeError(`The endpoint's window must be a positive number of tokens, not ${window}.`);
  }
  if (keep !== undefined && keep !== 'all' && keep !== 'usage') {
    throw new TypeError(`The endpoint's keep option must be 'all' or 'usage', not '${keep}'.`);
  }
  if (replies !== undefined && typeof replies !== 'function') {
    throw new TypeError("The endpoint's replies option must be a function. Queue a list with endpoint.reply(...list).");
  }
  for (const [name, price] of Object.entries(prices)) {
    if (!Object.hasOwn(DEFAULT_PRICES, name) || !(price >= 0)) {
      throw new TypeError(`Bad price ${name}: ${price}. Set read, write, longWrite or output to zero or more.`);
    }
  }
}

function total(requests: readonly LoggedRequest[]): Bill {
  const sum = (pick: (request: LoggedRequest) => number) => requests.reduce((all, request) => all + pick(request), 0);
  return {
    requests: requests.length,
    refusals: sum(({ refusal }) => (refusal === undefined ? 0 : 1)),
    input: sum(({ usage }) => usage.input),
    read: sum(({ usage }) => usage.read),
    written: sum(({ usage }) => usage.written),
    uncached: sum(({ usage }) => usage.uncached),
    output: sum(({ usage }) => usage.output),
    cost: tidy(sum(({ cost }) => cost)),
    repaid: sum(({ repaid }) => repaid),
  };
}

/** Outside the endpoint's closure, so that the getter holds on to no request body. */
function logEntry(
  fields: Pick<LoggedRequest, 'index' | 'url' | 'headers' | 'body' | 'model' | 'blocks' | 'toolNames'>,
) {
  const entry: LoggedRequest = {
    index: 0,
    url: '',
    headers: {},
    body: {},
    model: '',
    blocks: [],
    toolNames: [],
    get text() {
      return this.blocks.flatMap((block) => (block.cleared ? [] : block.text)).join('\n');
    },
    usage: { ...NO_USAGE },
    cost: 0,
    repaid: 0,
    at: Date.now(),
  };
  return Object.assign(entry, fields);
}

/** Everything that endpoints share: the script, the cache, the bill and the log. */
export function createEndpoint<Body>(dialect: Dialect<Body>, options: EndpointOptions): Endpoint {
  checkOptions(options);
  const { window = Number.POSITIVE_INFINITY, countTokens = (text: string) => Math.ceil(text.length / 4) } = options;
  const prices = { ...DEFAULT_PRICES, ...dialect.prices, ...options.prices };
  const createBlock = blockFactory(countTokens);
  const cache = new Prefix();
  const lastAnswered = new Map<string, Block[]>();
  const queue: Reply[] = [];
  const requests: LoggedRequest[] = [];
  let defaultReplies = 0;

  const defaultReply = ({ model }: LoggedRequest) => `Reply ${++defaultReplies} from ${model}.`;

  function countOutput({ text, reasoning, calls }: Answer): number {
    const parts = [text, reasoning, ...calls.map(({ name, input }) => name + JSON.stringify(input))];
    return parts.reduce((sum, part) => sum + countTokens(part), 0);
  }

  async function serve(exchange: Exchange, request: LoggedRequest, signal: RequestInit['signal']): Promise<Response> {
    const { model, blocks } = exchange;
    const empty: Outgoing = { id: uniqueId(), text: '', reasoning: '', calls: [], usage: NO_USAGE, longWritten: 0 };
    const input = sumTokens(blocks);
    if (exchange.refusal !== undefined || input > window) {
      const failure = exchange.refusal === undefined ? exchange.overflow(input, window) : { message: exchange.refusal };
      request.refusal = failure.message;
      return fail(exchange, { status: 400, ...failure }, empty, signal);
    }

    // The cache is read on arrival and written when the response starts, so simultaneous requests each pay to write.
    const positions = locate(cache.extend(model), blocks, exchange.settings);
    const { read, written, longWritten, commit } = exchange.billing(positions, request.at);
    const repaid = countRepaid(positions, lastAnswered.get(model) ?? [], read);

    const reply = await play(queue.shift() ?? options.replies ?? defaultReply, request, signal);
    if ('error' in reply) {
      request.error = reply.error.message;
      return fail(exchange, reply.error, empty, signal);
    }

    const cut = reply.cutAfter !== undefined;
    const calls = cut ? [] : (reply.calls ?? []);
    const answer: Answer = {
      text: (reply.text ?? '').slice(0, reply.cutAfter),
      reasoning: reply.reasoning ?? '',
      calls: calls.map(({ name, input = {}, id = dialect.callIdPrefix + uniqueId() }) => ({ name, input, id })),
      stopReason: reply.stopReason,
    };
    commit(answer);
    for (const { prefix } of positions) prefix.sent = true;
    lastAnswered.set(
      model,
      positions.map(({ block }) => block),
    );

    const usage = { input, read, written, uncached: input - read - written, output: countOutput(answer) };
    const cost =
      usage.uncached +
      read * prices.read +
      (written - longWritten) * prices.write +
      longWritten * prices.longWrite +
      usage.output * prices.output;
    Object.assign(request, { answer, usage, repaid, cost: tidy(cost) });
    return respond(exchange, { ...empty, ...answer, usage, longWritten }, signal, cut);
  }

  return {
    requests,
    bill: () => total(requests),
    reply(...replies) {
      queue.push(...replies);
    },
    async fetch(input, init) {
      const signal = init?.signal ?? (input instanceof Request ? input.signal : undefined);
      signal?.throwIfAborted();
      const { url, headers, body } = await receive(input, init);
      const exchange = dialect.read({ url, headers, body, createBlock });
      const { model, blocks, toolNames } = exchange;
      for (const block of blocks.slice(exchange.oneOffFrom ?? startOfOneOff(blocks))) block.oneOff = true;
      const request = logEntry({ index: requests.length, url, headers, body, model, blocks, toolNames });
      requests.push(request);
      try {
        signal?.throwIfAborted();
        return await serve(exchange, request, signal);
      } catch (error) {
        if (!request.answer) request.error = error instanceof Error ? error.message : String(error);
        throw error;
      } finally {
        if (options.keep === 'usage') Object.assign(request, { body: {}, blocks: [], toolNames: [] });
      }
    },
  };
}

async function receive(input: RequestInfo | URL, init: RequestInit | undefined) {
  // Provider packages send a string, and parsing it directly saves encoding and decoding the whole prompt.
  const text = typeof init?.body === 'string' ? init.body : undefined;
  const request = new Request(input, { ...init, signal: null, ...(text !== undefined && { body: null }) });
  const body = JSON.parse(text ?? (await request.text()));
  return { url: request.url, headers: Object.fromEntries(request.headers), body };
}
