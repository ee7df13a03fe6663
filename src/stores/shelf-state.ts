import type { State, StateEntry } from '../capabilities/state.ts';
import { CapstanError } from '../errors.ts';
import { Lru } from '../util/lru.ts';
import type { Row, Shelf, Store } from './store.ts';

interface Mirror {
  readonly version: string;
  readonly rows: ReadonlyMap<string, { readonly json: string; readonly entry: StateEntry<unknown> }>;
  readonly list: readonly StateEntry<unknown>[];
}

const MIRRORED_BYTES = 24_000_000;
const BYTES_PER_ROW = 200;
const MAX_VALUE_CHARS = 16_000_000;
const DEFAULT_SEARCH_LIMIT = 10;

/** `State` on a store. Each read asks the store only what has changed, so other processes' writes show at once. */
export class ShelfStates {
  readonly #store: Store;
  readonly #mirrors = new Lru<Mirror>(MIRRORED_BYTES);

  constructor(store: Store) {
    this.#store = store;
  }

  on(shelf: Shelf): State {
    return {
      get: async (key) => parse((await this.#mirror(shelf)).rows.get(key)?.json),
      set: async (key, value, { text } = {}) => this.#store.write([{ shelf, key, value: serialise(key, value), text }]),
      delete: (key) => this.#store.write([{ shelf, key, value: undefined }]),
      list: async <VALUE>() => (await this.#mirror(shelf)).list as readonly StateEntry<VALUE>[],
      search: async <VALUE>(query: string, limit = DEFAULT_SEARCH_LIMIT) =>
        (await this.#store.search(shelf, query, limit)).map(entryOf<VALUE>),
    };
  }

  clear(): void {
    this.#mirrors.clear();
  }

  async #mirror(shelf: Shelf): Promise<Mirror> {
    const id = JSON.stringify([shelf.agent, shelf.user, shelf.session, shelf.space]);
    const known = this.#mirrors.get(id);
    const read = await this.#store.read(shelf, known?.version);
    if (known && read.rows.length === 0 && (!read.whole || known.rows.size === 0)) return known;
    const rows = new Map(read.whole ? [] : known?.rows);
    for (const row of read.rows) {
      rows.delete(row.key);
      rows.set(row.key, { json: row.value, entry: entryOf(row) });
    }
    const mirror = { version: read.version, rows, list: Array.from(rows.values(), ({ entry }) => entry) };
    const bytes = rows.values().reduce((sum, { json }) => sum + 2 * json.length + BYTES_PER_ROW, 4 * BYTES_PER_ROW);
    this.#mirrors.set(id, mirror, bytes);
    return mirror;
  }
}

/** State whose writes stay in memory, over what `base` holds. Only `base` is searched. */
export function scratchState(base?: State): State {
  const written = new Map<string, string | undefined>();
  const write = (key: string, json: string | undefined) => {
    written.delete(key);
    written.set(key, json);
  };
  const untouched = <ENTRY extends StateEntry<unknown>>(entries: readonly ENTRY[] = []) =>
    entries.filter(({ key }) => !written.has(key));
  return {
    get: async (key) => (written.has(key) ? parse(written.get(key)) : base?.get(key)),
    set: async (key, value) => write(key, serialise(key, value)),
    delete: async (key) => write(key, undefined),
    list: async <VALUE>() => [
      ...untouched(await base?.list<VALUE>()),
      ...[...written].flatMap(([key, value]) => (value === undefined ? [] : [entryOf<VALUE>({ key, value })])),
    ],
    search: async <VALUE>(query: string, limit?: number) => untouched(await base?.search<VALUE>(query, limit)),
  };
}

const entryOf = <VALUE>({ key, value }: Row): StateEntry<VALUE> => ({ key, value: JSON.parse(value) });

const parse = (json: string | undefined) => (json === undefined ? undefined : JSON.parse(json));

function serialise(key: string, value: unknown): string {
  const json = JSON.stringify(value) ?? 'null';
  if (json.length <= MAX_VALUE_CHARS) return json;
  throw new CapstanError(
    'limit-exceeded',
    `The state value "${key}" has ${json.length} characters, and the limit is ${MAX_VALUE_CHARS}. Split it over several keys.`,
  );
}
