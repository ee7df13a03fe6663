import type { Block } from '../core/block.ts';
import type { Billing } from '../core/dialect.ts';
import type { Position, Prefix } from '../core/prefix.ts';
import { HOUR, MINUTE } from './lifetimes.ts';

const MINIMUM = 1024;

export interface Breakpoints {
  /** The blocks that may take the automatic point, in order. None in explicit mode. */
  eligible: readonly Block[];
  /** The lifetime of a point that names none. */
  ttl: string | undefined;
}

/** Kept apart from the entry's own expiry, which 30-minute reads may push further. */
const longCoverageEnds = new WeakMap<Prefix, number>();

/** The rules of GPT-5.6 and later: only a boundary that an earlier request wrote, and this one has too, is read. */
export function breakpointBilling({ eligible, ttl }: Breakpoints): Billing {
  return (positions, now) => {
    const marks = positions.filter(({ block }) => block.marked).map(({ block }) => block);
    const locate = (blocks: Block[]) => {
      const wanted = new Set(blocks);
      return positions.filter(({ block, prefix }) => wanted.has(block) && prefix.tokens >= MINIMUM);
    };
    const leading = eligible.filter(({ tier }) => tier === 'system');
    const lookedUp = locate([...marks.slice(0, 2), ...marks.slice(-50), ...leading, ...eligible.slice(-21)]);
    const points = locate(eligible.length > 0 ? [...marks.slice(-3), ...eligible.slice(-1)] : marks.slice(-4));

    const end = (position: Position | undefined) => position?.prefix.tokens ?? 0;
    const isCovered = ({ prefix }: Position) => now < (longCoverageEnds.get(prefix) ?? 0);
    const hit = lookedUp.findLast(({ prefix }) => prefix.isCached(now));
    const longPoints = points.filter(({ block }) => (block.ttl ?? ttl) === '12h');
    // What was cached for 30 minutes is written again in full to make it last 12 hours.
    const longEnd = end(longPoints.at(-1));
    const longFrom = Math.min(longEnd, end(lookedUp.findLast(isCovered)));
    const longWritten = longEnd - longFrom;
    return {
      read: longFrom + Math.max(0, end(hit) - longEnd),
      written: longWritten + Math.max(0, end(points.at(-1)) - Math.max(longEnd, end(hit))),
      longWritten,
      commit() {
        for (const { prefix } of hit ? [hit, ...points] : points) prefix.cache(now, 30 * MINUTE);
        for (const { prefix } of longPoints.filter((point) => !isCovered(point))) {
          prefix.cache(now, 12 * HOUR);
          longCoverageEnds.set(prefix, now + 12 * HOUR);
        }
      },
    };
  };
}
