import type { Take } from './source.ts';

const MAX_LINE_LENGTH = 1024 * 1024;

/** Splits by hand, since `readline` would hold a file with no line end in memory, however large. */
export async function readLog(bytes: AsyncIterable<Uint8Array>, take: Take): Promise<void> {
  const decoder = new TextDecoder();
  let number = 0;
  let rest = '';
  const takeLine = (line: string) => {
    number++;
    if (line.trim()) take(line, number);
  };
  for await (const chunk of bytes) {
    if (number === 0 && chunk.subarray(0, 16).includes(0)) throw new Error('it is neither a store nor UTF-8 text');
    const lines = (rest + decoder.decode(chunk, { stream: true })).split(/\r*\n|\r(?=[^\r\n])/);
    rest = lines.pop() ?? '';
    lines.forEach(takeLine);
    if (rest.length > MAX_LINE_LENGTH) {
      throw new Error(`line ${number + 1} passes ${MAX_LINE_LENGTH} characters. Write one report on each line`);
    }
  }
  takeLine(rest + decoder.decode());
}
