import { hash } from 'node:crypto';
import { type Block, clear } from '../core/block.ts';
import { Prefix } from '../core/prefix.ts';

export interface Reasoning {
  /** Undefined for redacted thinking, which is not checked. */
  signature: string | undefined;
}

export interface Binding {
  refusal: string | undefined;
  /** The paths of the blocks that `drop_block` removed. */
  dropped: string[];
  sign(thinking: string): string;
}

const digest = (text: string) => hash('sha256', text).slice(0, 12);

function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/**
 * A signature is three digests: of all before it that is not thinking, of its own text, and of the thinking block
 * before it. It depends on content alone, so another endpoint accepts it.
 */
export function thinkingBinder() {
  const root = new Prefix();
  const fingerprints = new WeakMap<Prefix, string>();

  function extend(parent: Prefix, { bytes }: Block): Prefix {
    const prefix = parent.extend(bytes);
    if (!fingerprints.has(prefix)) {
      fingerprints.set(prefix, digest(fingerprints.get(parent) + JSON.stringify(JSON.parse(bytes), sortKeys)));
    }
    return prefix;
  }

  return function bind(
    blocks: readonly Block[],
    reasoning: ReadonlyMap<Block, Reasoning>,
    onMismatch: 'refuse' | 'drop' | 'ignore',
  ): Binding {
    const dropped: string[] = [];
    let refusal: string | undefined;
    let prefix = root;
    let walked = 0;
    let previous: string | undefined;

    // Lazy, so that a conversation without thinking pays nothing.
    function fingerprintBefore(end: number): string | undefined {
      for (const block of blocks.slice(walked, end)) if (!reasoning.has(block)) prefix = extend(prefix, block);
      walked = end;
      return fingerprints.get(prefix);
    }

    for (const [index, block] of reasoning.size > 0 ? blocks.entries() : []) {
      const signature = reasoning.get(block)?.signature;
      if (signature === undefined) continue;
      const [before, own, follows] = signature.split('.');
      // The oldest blocks may be left out, so the first one sent may follow anything.
      const fits = () => before === fingerprintBefore(index) && (previous === undefined || follows === previous);
      if (onMismatch === 'ignore' || (own === digest(block.text) && fits())) {
        previous = `${before}${own}`;
      } else if (onMismatch === 'drop') {
        clear(block);
        dropped.push(block.path);
      } else {
        const cause = own === digest(block.text) ? ' The block is bound to a different conversation.' : '';
        refusal = `${block.path}: Invalid \`signature\` in \`thinking\` block.${cause}`;
        break;
      }
    }

    return {
      refusal,
      dropped,
      sign: (thinking) => `${fingerprintBefore(blocks.length)}.${digest(thinking)}.${previous ?? ''}`,
    };
  };
}
