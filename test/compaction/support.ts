import { tool } from 'ai';
import { z } from 'zod';

/** Text of about this many tokens that names itself at both ends and in the middle. */
export function page(name, tokens) {
  const filler = 'lorem ipsum '.repeat(tokens / 6);
  return `HEAD-${name} ${filler}MIDDLE-${name} ${filler}TAIL-${name}`;
}

export const tools = {
  read: tool({
    inputSchema: z.object({ name: z.string(), tokens: z.number(), note: z.string().optional() }),
    execute: ({ name, tokens }) => page(name, tokens),
  }),
};

export const read = (name, tokens, note?) => ({ calls: [{ name: 'read', input: { name, tokens, note } }] });

export const isSummaryRequest = ({ blocks }) => blocks.at(-1).text.includes('Write a summary of the conversation');

/** Replies for an endpoint: summaries when asked for one, and otherwise whatever has been queued with `next`. */
export function script(summary = (count) => `NOTES-${count}`) {
  const queue = [];
  let summaries = 0;
  return {
    next: (...replies) => queue.push(...replies),
    replies: (request) =>
      isSummaryRequest(request) ? summary(++summaries) : (queue.shift() ?? `Reply ${request.index}.`),
  };
}

/** Lets the requests pass that Capstan itself reported as a rebuild or a summary, and the one after a summary. */
export function reportedRebuilds(endpoint, reports) {
  return (request) => {
    const at = endpoint.requests.filter(({ usage, error, refusal }) => usage && !error && !refusal).indexOf(request);
    return Boolean(reports[at]?.rebuild) || reports[at]?.kind === 'summary' || reports[at - 1]?.kind === 'summary';
  };
}
