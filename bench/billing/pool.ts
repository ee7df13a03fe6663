import { type ChildProcess, fork } from 'node:child_process';
import type { Measurement } from './measure.ts';
import type { Run } from './plan.ts';

const WORKERS = 2;

export type Finished = Measurement | { error: string };

/** No framework may send telemetry or traces, or find a real key, so workers get nothing else of the environment. */
function workerEnvironment(): NodeJS.ProcessEnv {
  const kept = ['PATH', 'TMPDIR', 'TEMP', 'SystemRoot', 'LD_LIBRARY_PATH', 'LLAMA_SERVER'];
  return {
    ...Object.fromEntries(kept.map((name) => [name, process.env[name]])),
    TZ: 'UTC',
    MASTRA_TELEMETRY_DISABLED: '1',
    MASTRA_OFFLINE: '1',
    MASTRA_AUTO_REFRESH_PROVIDERS: 'false',
    LANGSMITH_TRACING: 'false',
  };
}

function ask(worker: ChildProcess, run: Run): Promise<Finished> {
  return new Promise((resolve) => {
    const died = (code: number | null) => resolve({ error: `The worker ended with code ${code}.` });
    worker.once('exit', died).once('message', (finished: Finished) => {
      worker.off('exit', died);
      resolve(finished);
    });
    worker.send(run);
  });
}

export async function runAll(runs: readonly Run[], onFinished: (run: Run, finished: Finished, ms: number) => void) {
  const queue = runs.values();
  async function work(): Promise<void> {
    let worker: ChildProcess | undefined;
    for (const run of queue) {
      if (!worker?.connected) worker = fork(new URL('worker.ts', import.meta.url), { env: workerEnvironment() });
      const started = performance.now();
      onFinished(run, await ask(worker, run), performance.now() - started);
    }
    if (worker?.connected) worker.disconnect();
  }
  await Promise.all(Array.from({ length: WORKERS }, work));
}
