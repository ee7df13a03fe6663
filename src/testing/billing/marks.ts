import type { Block } from '../core/block.ts';
import type { Billing } from '../core/dialect.ts';
import type { Position } from '../core/prefix.ts';
import { HOUR, MINUTE } from './lifetimes.ts';

const MAX_MARKS = 4;
const LOOK_BACK = 20;

/** `runs` counts consecutive tool calls, or consecutive tool results, as one position. `blocks` counts each. */
export type LookBack = 'runs' | 'blocks';

const isLong = (block: Block) => block.ttl === '1h';
const lifetimeOf = (block: Block) => (isLong(block) ? HOUR : 5 * MINUTE);

export function refuseMarks(marks: readonly Pick<Block, 'path' | 'ttl'>[]): string | undefined {
  if (marks.length > MAX_MARKS) {
    return `A maximum of ${MAX_MARKS} blocks with cache_control may be provided. Found ${marks.length}.`;
  }
  const unknown = marks.find(({ ttl = '5m' }) => ttl !== '5m' && ttl !== '1h');
  if (unknown) return `${unknown.path}.cache_control.ttl: Input should be '5m' or '1h'`;
  const late = marks.find(({ ttl }, index) => ttl === '1h' && index > 0 && marks[index - 1]?.ttl !== '1h');
  return (
    late &&
    `${late.path}.cache_control.ttl: a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block.`
  );
}

function findEntry(positions: readonly Position[], mark: number, lookBack: LookBack, now: number): number {
  for (let index = mark, checked = 0; index >= 0 && checked < LOOK_BACK; index--) {
    const { block, prefix } = positions[index] as Position;
    if (prefix.isCached(now)) return index;
    const isToolBlock = block.type === 'tool_use' || block.type === 'tool_result';
    if (!(lookBack === 'runs' && isToolBlock && positions[index - 1]?.block.type === block.type)) checked++;
  }
  return -1;
}

/** Claude's rules: entries are written at marks only, and each mark looks a short way back for one. */
export function markBilling({ minimum, lookBack }: { minimum: number; lookBack: LookBack }): Billing {
  return (positions, now) => {
    const marks = positions.filter(({ block, prefix }) => block.marked && prefix.tokens >= minimum);
    const furthest = Math.max(...marks.map((mark) => findEntry(positions, positions.indexOf(mark), lookBack, now)));
    const hit = positions[furthest]?.prefix;
    const read = hit?.tokens ?? 0;
    const beyondRead = (mark: Position | undefined) => Math.max(0, (mark?.prefix.tokens ?? 0) - read);
    return {
      read,
      written: beyondRead(marks.at(-1)),
      longWritten: beyondRead(marks.findLast(({ block }) => isLong(block))),
      commit() {
        hit?.cache(now, hit.lifetime);
        for (const { block, prefix } of marks) {
          // A mark inside the read is not paid for, so it cannot buy a longer life than what was read.
          if (!hit || prefix.tokens > read) prefix.cache(now, lifetimeOf(block));
          else prefix.cache(now, prefix.isCached(now) ? prefix.lifetime : Math.min(lifetimeOf(block), hit.lifetime));
        }
      },
    };
  };
}
