import type { Block } from '../core/block.ts';
import type { Billing } from '../core/dialect.ts';
import type { Answer } from '../core/types.ts';

/**
 * DeepSeek's rules: only a whole stored unit is read. Units end where an input ended, where an output ended, and where
 * two requests were seen to part.
 */
export function wholeUnitBilling(blocksOf: (answer: Answer) => Block[]): Billing {
  return (positions, now) => {
    const common = positions.findLast(({ prefix }) => prefix.sent)?.prefix;
    return {
      read: positions.findLast(({ prefix }) => prefix.isCached(now))?.prefix.tokens ?? 0,
      written: 0,
      longWritten: 0,
      commit(answer) {
        const input = positions.at(-1)?.prefix;
        let output = input;
        for (const { bytes, text, tokens } of blocksOf(answer)) output = output?.extend(bytes, text, tokens);
        for (const unit of [common, input, output]) unit?.cache(now, Number.POSITIVE_INFINITY);
      },
    };
  };
}
