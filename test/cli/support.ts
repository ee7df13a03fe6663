import { Readable } from 'node:stream';
import { run } from '../../src/cli/run.ts';

/** Runs the command in this process. */
export async function capstan(args: string[], stdin = '') {
  const [out, err] = [[], []];
  const code = await run(args, {
    stdin: () => Readable.from([Buffer.from(stdin)]),
    out: (text) => out.push(text),
    err: (text) => err.push(text),
    colour: false,
  });
  return { code, out: out.join('\n'), err: err.join('\n'), json: () => JSON.parse(out.join('\n')) };
}
