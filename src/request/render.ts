import type { SharedV4ProviderOptions } from '@ai-sdk/provider';
import { isPolicy } from '../instructions/diff.ts';
import { CAPSTAN } from '../instructions/part.ts';
import { escapeTags, wrap } from '../instructions/wording.ts';
import { applyEdits, type EditedHistory } from '../ledger/edits.ts';
import { type Epoch, toldBy } from '../ledger/epoch.ts';
import type { History } from '../ledger/history.ts';
import { type Message, partsOf, userMessage, withParts } from '../ledger/message.ts';
import { unboundReasoning } from '../ledger/reasoning.ts';
import type { Log, ToolDefinition } from '../ledger/records.ts';
import type { Route } from '../routes/route.ts';
import { hasString, mapStrings } from '../util/json.ts';
import { estimateTokens } from '../util/tokens.ts';
import { Page } from './render-page.ts';
import type { ToolNames } from './render-tools.ts';
import { toWireCalls } from './use-tool.ts';

export const HISTORY = '(history)';

export interface Renderer {
  readonly log: Log;
  readonly history: History;
  readonly route: Route;
  readonly model: string;
  readonly toolNames: ToolNames;
  /** The options of the host's own system messages, by part key. They may hold its cache marks. */
  readonly hostOptions: ReadonlyMap<string, SharedV4ProviderOptions | undefined>;
}

/** A request before its cache marks. The ends count messages of `prompt`. */
export interface Rendered {
  readonly prompt: readonly Message[];
  readonly tools: readonly ToolDefinition[];
  readonly allowedTools: readonly string[] | undefined;
  readonly hasUseTool: boolean;
  readonly staticEnd: number;
  readonly baselineEnd: number;
  /** What follows is for this request only. */
  readonly repeatedEnd: number;
  /** Where the message at this position of the history starts, behind any update that stands before it. */
  endOf(position: number): number;
  /** The history as the model sees it. */
  readonly visible: EditedHistory;
  /** Estimates. */
  readonly tokens: {
    readonly total: number;
    readonly static: number;
    readonly baseline: number;
    readonly oneOff: number;
  };
  readonly owners: ReadonlyMap<string, number>;
}

/** Turns neutral records into the messages and tools of one route. The same input always gives the same bytes. */
export function render(renderer: Renderer, epoch: Epoch, oneOff?: string): Rendered {
  const { history, route, toolNames } = renderer;
  const { tag } = epoch.baseline;
  const page = new Page(renderer, epoch);
  const unbound = new Set(droppedReasoning(renderer, epoch));
  const visible = applyEdits(history, toldBy(epoch).edits, unbound);
  const head = page.writeBaseline();
  if (visible.summary !== undefined) page.prompt.push(userMessage(wrap('summary', tag, visible.summary)));
  page.charge(HISTORY, visible.tokens);

  const pending = epoch.updates
    .map((update) => ({ update, position: history.positionOfPlace(update.at) ?? 0 }))
    .reverse();
  const writeUpdatesUpTo = (position: number) => {
    for (let next = pending.at(-1); next && next.position <= position; next = pending.at(-1)) {
      page.writeUpdate(next.update);
      pending.pop();
    }
  };
  const starts: number[] = [];
  const { direct } = page.tools;
  for (const { index, message } of visible.messages) {
    writeUpdatesUpTo(index);
    starts.push(page.prompt.length);
    // Dropping its reasoning can leave a reply with nothing in it.
    if (message.content.length === 0 && message.role === 'assistant') continue;
    const escaped = withTagsEscaped(message, tag);
    const safe = (unbound.has(index) && route.withoutReasoningCopies?.(escaped)) || escaped;
    page.prompt.push(direct ? toWireCalls(safe, toolNames.use, direct) : safe);
  }
  writeUpdatesUpTo(history.length);

  const repeatedEnd = page.prompt.length;
  if (oneOff) {
    const followsSystem = page.prompt.at(-1)?.role === 'system' && route.systemUpdates && route.marks !== false;
    const message: Message = followsSystem ? { role: 'system', content: oneOff } : userMessage(oneOff);
    // Text behind a prefilled reply would end it.
    page.prompt.splice(starts[history.tail - history.length + starts.length] ?? repeatedEnd, 0, message);
    page.charge(CAPSTAN, estimateTokens(oneOff));
  }
  const cut = history.length - visible.messages.length;
  return {
    prompt: page.prompt,
    tools: page.tools.declared.map((tool) => page.tools.definitionOf(tool)),
    allowedTools: page.tools.allowed,
    hasUseTool: direct !== undefined,
    staticEnd: head.staticEnd,
    baselineEnd: head.baselineEnd,
    repeatedEnd: starts[history.tail - cut] ?? repeatedEnd,
    endOf: (position) => (position < cut ? head.baselineEnd : (starts[position - cut] ?? repeatedEnd)),
    visible,
    tokens: { total: page.tokens, ...head.tokens, oneOff: oneOff ? estimateTokens(oneOff) : 0 },
    owners: page.owners,
  };
}

function droppedReasoning({ log, history, route, model }: Renderer, { baseline, updates }: Epoch): number[] {
  if (!route.bindsReasoning) return [];
  const lastFolded = route.systemUpdates ? -1 : updates.findLastIndex(({ parts }) => parts?.some(isPolicy));
  return unboundReasoning(log, history, model, [baseline, ...updates].slice(lastFolded + 1));
}

const escapedBefore = new WeakMap<Message, { tag: string; message: Message }>();

/** Keeps users and tools from writing the session's wrapper tags. Nothing else in their text is altered. */
function withTagsEscaped(message: Message, tag: string): Message {
  if (message.role === 'system') return message;
  const known = escapedBefore.get(message);
  if (known?.tag === tag) return known.message;
  const escapeText = (text: string) => escapeTags(text, tag);
  const escaped = hasString(message.content, (text) => escapeText(text) !== text)
    ? withParts(
        message,
        partsOf(message).map((part) =>
          part.type === 'tool-result' || message.role === 'user' ? mapStrings(part, escapeText) : part,
        ),
      )
    : message;
  escapedBefore.set(message, { tag, message: escaped });
  return escaped;
}
