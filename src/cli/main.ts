#!/usr/bin/env node
import { run } from './run.ts';

const { stdout, stderr } = process;
// A reader such as `head` may leave early.
stdout.on('error', (error) => {
  if (error.code !== 'EPIPE') throw error;
});

const code = await run(process.argv.slice(2), {
  stdin: () => process.stdin,
  out: (text) => stdout.write(`${text}\n`),
  err: (text) => stderr.write(`${text}\n`),
  colour: Boolean(stdout.isTTY && stdout.hasColors()),
});
// A module from --import may hold a pool or a timer open.
await Promise.all([stdout, stderr].map((stream) => new Promise((flushed) => stream.write('', flushed))));
process.exit(code);
