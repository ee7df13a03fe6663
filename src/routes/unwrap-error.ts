/** What an error says, wherever the provider, a gateway or the AI SDK has put it. */
export interface Unwrapped {
  /** Messages, codes and types, one a line. */
  readonly text: string;
  readonly statuses: readonly number[];
  /** llama.cpp gives the sizes as fields. */
  readonly sizes: { limit?: number; tokens?: number };
}

/** Only these are read. The rest, such as `requestBodyValues` or an echoed `input`, holds users' text. */
const KEYS = [
  ...['message', 'Message', 'msg', 'detail', 'code', 'type', 'name', 'param', 'status_msg'],
  ...['error', 'lastError', 'cause', 'data', 'responseBody', 'response', 'metadata', 'raw', 'base_resp'],
];

// Far above any real error; they bound the work on a cycle, or on a proxy's page of HTML.
const MAX_VALUES = 200;
const MAX_JSON = 1_000_000;
const MAX_LINE = 2_000;

function parsed(text: string): unknown {
  if (text.length > MAX_JSON || !/^\s*[[{]/.test(text)) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const sizeOf = (value: unknown) => (Number.isSafeInteger(value) && Number(value) > 0 ? Number(value) : undefined);

export function unwrapError(error: unknown): Unwrapped {
  const lines = new Set<string>();
  const statuses: number[] = [];
  const sizes: Unwrapped['sizes'] = {};
  const queue = [error];
  for (let index = 0; index < Math.min(queue.length, MAX_VALUES); index++) {
    const value = queue[index];
    if (typeof value === 'string' || typeof value === 'number') {
      const body = parsed(String(value));
      if (body) queue.push(body);
      else lines.add(String(value).slice(0, MAX_LINE));
    } else if (Array.isArray(value)) {
      queue.push(...value.slice(0, 10));
    } else if (typeof value === 'object' && value !== null) {
      const fields = value as Record<string, unknown>;
      statuses.push(...[fields.statusCode, fields.status, fields.code].flatMap((status) => sizeOf(status) ?? []));
      sizes.limit ??= sizeOf(fields.n_ctx);
      sizes.tokens ??= sizeOf(fields.n_prompt_tokens);
      queue.push(...KEYS.flatMap((key) => (fields[key] == null ? [] : [fields[key]])));
    }
  }
  return { text: [...lines].join('\n'), statuses, sizes };
}
