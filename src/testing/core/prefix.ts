import type { Block } from './block.ts';

/**
 * A node in the tree of all prompts that an endpoint has seen, standing for the path that leads to it. Walking a tree
 * costs one string comparison a block, where a chain of hashes would digest the whole history on every request.
 */
export class Prefix {
  /** Tokens from the start of the prompt to the end of this node. */
  readonly tokens: number;
  readonly text: string;
  readonly #key: string;
  /** Whether an answered request has held this prefix. */
  sent = false;
  /** The lifetime of its cache entry, in milliseconds. */
  lifetime = 0;
  #expiresAt = Number.NEGATIVE_INFINITY;
  #children: Prefix[] = [];
  #childrenByKey: Map<string, Prefix> | undefined;

  constructor(key = '', text = '', tokens = 0) {
    this.#key = key;
    this.text = text;
    this.tokens = tokens;
  }

  get children(): readonly Prefix[] {
    return this.#children;
  }

  extend(key: string, text = '', tokens = 0): Prefix {
    const first = this.#children[0];
    const known = first && first.#key === key ? first : this.#childrenByKey?.get(key);
    if (known) return known;
    const child = new Prefix(key, text, this.tokens + tokens);
    if (first) {
      this.#childrenByKey ??= new Map();
      this.#childrenByKey.set(key, child);
    }
    this.#children.push(child);
    return child;
  }

  isCached(now: number): boolean {
    return now < this.#expiresAt;
  }

  cache(now: number, lifetime: number): void {
    this.lifetime = lifetime;
    this.#expiresAt = Math.max(this.#expiresAt, now + lifetime);
  }
}

/** Request settings that are part of the cache key, by the first tier that a change to them loses. */
export type KeySettings = Partial<Record<Block['tier'], unknown>>;

/** A visible block, the prefix that it ends, and the prefix that it extends. */
export interface Position {
  block: Block;
  prefix: Prefix;
  parent: Prefix;
}

const TIERS = ['tools', 'system', 'messages'] as const;

export function locate(root: Prefix, blocks: readonly Block[], settings: KeySettings): Position[] {
  const positions: Position[] = [];
  let prefix = root;
  let entered = -1;
  for (const block of blocks) {
    if (block.cleared) continue;
    while (entered < TIERS.indexOf(block.tier)) {
      const tier = TIERS[++entered] as Block['tier'];
      prefix = prefix.extend(`${tier} ${JSON.stringify(settings[tier])}`);
    }
    const parent = prefix;
    prefix = parent.extend(block.bytes, block.text, block.tokens);
    positions.push({ block, prefix, parent });
  }
  return positions;
}
