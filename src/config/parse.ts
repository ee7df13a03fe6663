import { type ErrorCode, isAlias, isMap, isScalar, isSeq, LineCounter, type ParsedNode, parseDocument } from 'yaml';
import { MAX_DEPTH, MAX_VALUES, TOO_DEEP, TOO_LARGE } from './limits.ts';
import { ConfigError, type ConfigProblem, firstWord, type Path } from './problems.ts';
import type { Source } from './source.ts';

const QUOTE_IT = 'Put text that holds ": " or starts with a symbol in quotes.';

// The parser's own messages may quote the file, and so a credential.
const SYNTAX: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: 'In double quotes a backslash starts an escape. Double it, or use single quotes.',
  BAD_INDENT: 'The indentation does not line up, or a bracket above is not closed.',
  BAD_SCALAR_START: QUOTE_IT,
  BLOCK_AS_IMPLICIT_KEY: `A key cannot start here. Check the indentation. ${QUOTE_IT}`,
  MISSING_CHAR: 'A quote, bracket, comma, colon or "-" is missing here.',
  MULTILINE_IMPLICIT_KEY: 'This line has no key. Check the indentation, and that a colon and a space follow the key.',
  MULTIPLE_DOCS: 'A second document starts here. Keep one in each file.',
  RESOURCE_EXHAUSTION: TOO_DEEP,
  TAB_AS_INDENT: 'A tab indents this line. Use spaces.',
  TAG_RESOLVE_FAILED: 'Tags are not supported. Put text that starts with "!" in quotes.',
};

/** Likely causes, by the look of the line that failed. */
const SLIPS: readonly (readonly [RegExp, string])[] = [
  [/^```/, 'This is a Markdown fence. Remove it, and the one at the end.'],
  [/(?:^ *-?|:)\u00a0/, 'This line has a no-break space, as pasted text often does. Type an ordinary one.'],
  [/[[{,]\s*(?:[\w-]+:\s+)?[^\s"'[{,]*\$\{/, `Inside [ ] or { }, put a value that holds \${…} in quotes.`],
];
const MAX_HINTED_LINE = 500;

const STRING_OR_COMMENT = /"(?:[^"\\\n]|\\.)*"?|\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/g;

interface Slot {
  readonly offset: number;
  readonly spelling?: string;
}

/** Reads YAML, or JSON as the YAML that it is, and remembers where each key stood. */
export function parseSource(written: string, file: string): Source {
  const text = /\.jsonc?$/i.test(file) ? withoutComments(written) : written;
  const lineCounter = new LineCounter();
  const placeAt = (offset: number) => {
    const { line, col } = lineCounter.linePos(offset);
    return { line, column: col };
  };
  const problemAt = (offset: number, message: string) => ({ file, ...placeAt(offset), message });

  // The parser's own check for repeated keys takes quadratic time.
  const document = parseDocument(text, { lineCounter, prettyErrors: false, uniqueKeys: false, schema: 'core' });
  const faults = [...document.errors, ...document.warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED')];
  // What follows a slip in the syntax is mostly its echo.
  const [fault] = faults.sort((a, b) => a.pos[0] - b.pos[0]);
  if (fault) {
    const [offset] = fault.pos;
    const start = offset - placeAt(offset).column + 1;
    const [line = ''] = text.slice(start, start + MAX_HINTED_LINE).split('\n');
    const message =
      SLIPS.find(([pattern]) => pattern.test(line))?.[1] ??
      SYNTAX[fault.code] ??
      `The syntax is not valid here. Check the brackets and indentation. ${QUOTE_IT}`;
    throw new ConfigError([problemAt(offset, message)]);
  }

  const problems: ConfigProblem[] = [];
  const slots = new Map<unknown, Map<PropertyKey, Slot>>();
  const anchors = new Map<string, { value: unknown; spelling?: string }>();
  let merged = 0;

  const spellingOf = (node: ParsedNode | null) =>
    isAlias(node) ? anchors.get(node.source)?.spelling : isScalar(node) ? node.source : undefined;

  // An alias shares its anchor's value, so this takes linear time. The check that follows counts the copies.
  function toValue(node: ParsedNode | null, depth: number): unknown {
    if (!node) return null;
    if (depth > MAX_DEPTH) throw new ConfigError([problemAt(node.range[0], TOO_DEEP)]);
    if (isAlias(node)) {
      const message = 'No anchor above has this name. Put text that starts with "*" in quotes.';
      if (!anchors.has(node.source)) problems.push(problemAt(node.range[0], message));
      return anchors.get(node.source)?.value;
    }
    const value = isMap(node) ? mappingOf(node, depth) : isSeq(node) ? listOf(node.items, depth) : node.value;
    if (node.anchor) anchors.set(node.anchor, { value, spelling: spellingOf(node) });
    return value;
  }

  function listOf(items: ParsedNode[], depth: number): unknown[] {
    const list = items.map((item) => toValue(item, depth + 1));
    slots.set(
      list,
      new Map(items.map((item, at) => [at, { offset: item.range?.[0] ?? 0, spelling: spellingOf(item) }])),
    );
    return list;
  }

  function mappingOf(node: Extract<ParsedNode, { items: { key: unknown }[] }>, depth: number): object {
    const entries = new Map<string, Slot & { value: unknown; isMerged?: true }>();
    for (const pair of node.items) {
      const offset = (pair.key ?? node).range[0];
      const key = spellingOf(pair.key);
      const value = toValue(pair.value, depth + 1);
      const twin = key === undefined ? undefined : entries.get(key);
      if (key === undefined) problems.push(problemAt(offset, `A key must be text. ${QUOTE_IT}`));
      else if (key === '<<') merge(entries, value, offset);
      else if (twin && !twin.isMerged) {
        const message = `"${firstWord(key)}" is already given on line ${placeAt(twin.offset).line}. Keep one.`;
        problems.push(problemAt(offset, message));
      } else entries.set(key, { offset, value, spelling: spellingOf(pair.value) });
    }
    const mapping = Object.fromEntries(Array.from(entries, ([key, { value }]) => [key, value]));
    slots.set(mapping, entries);
    return mapping;
  }

  function merge(entries: Map<string, Slot>, given: unknown, offset: number): void {
    for (const mapping of [given].flat()) {
      const more = Array.isArray(mapping) ? undefined : slots.get(mapping);
      if (!more) problems.push(problemAt(offset, '"<<" takes a mapping, or a list of them.'));
      merged += 1 + (more?.size ?? 0);
      if (merged > MAX_VALUES) throw new ConfigError([problemAt(offset, TOO_LARGE)]);
      for (const [key, slot] of more ?? []) {
        if (!entries.has(String(key))) entries.set(String(key), Object.assign({ isMerged: true }, slot));
      }
    }
  }

  const data = toValue(document.contents, 0);
  if (problems.length > 0) throw new ConfigError(problems);

  function slotsAlong(path: Path): (Slot | undefined)[] {
    let value = data;
    return path.map((step) => {
      const slot = slots.get(value)?.get(step);
      value = slot && Object(value)[step];
      return slot;
    });
  }

  return {
    data,
    placeOf: (path) => placeAt(slotsAlong(path).findLast(Boolean)?.offset ?? document.contents?.range[0] ?? 0),
    spellingOf: (path) => slotsAlong(path).at(-1)?.spelling,
  };
}

/** Spaces take a comment's place, so that lines and columns stay true. */
const withoutComments = (json: string): string =>
  json.replace(STRING_OR_COMMENT, (token) => (token[0] === '"' ? token : token.replace(/./g, ' ')));
