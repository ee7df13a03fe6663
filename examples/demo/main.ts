// One conversation on each host, with Capstan and with the same text put in the system prompt.
import { createAnthropic } from '@ai-sdk/anthropic';
import { type ModelMessage, wrapLanguageModel } from 'ai';
import { anthropicEndpoint, type Reply } from 'capstan/testing';
import { isLive } from '../support/model.ts';
import { type Answerer, HOSTS } from './agents.ts';
import { scriptedReplies, TURNS } from './script.ts';
import { type AppState, demoToolset } from './toolset.ts';

// A model that does not bind its reasoning, since one that does would refuse the conversation on the right.
const MODEL_ID = 'claude-opus-5';
const PRICES = { read: 0.1, written: 1.25, uncached: 1 };

interface Request {
  readonly turn: number;
  readonly read: number;
  readonly written: number;
  readonly uncached: number;
}

function claude(...replies: Reply[]) {
  const endpoint = anthropicEndpoint();
  endpoint.reply(...replies);
  return { endpoint, model: createAnthropic(isLive ? {} : { apiKey: 'emulated', fetch: endpoint.fetch })(MODEL_ID) };
}

async function converse(answer: Answerer) {
  const requests: Request[] = [];
  let turn = 0;
  const { endpoint, model: bare } = claude(...scriptedReplies());
  const model = wrapLanguageModel({
    model: bare,
    middleware: {
      async wrapGenerate({ doGenerate }) {
        const result = await doGenerate();
        const { cacheRead: read = 0, cacheWrite: written = 0, noCache: uncached = 0 } = result.usage.inputTokens;
        requests.push({ turn, read, written, uncached });
        return result;
      },
    },
  });
  const app: AppState = { mode: 'plan' };
  const caps = await demoToolset(app, claude('Yes. Keep the old name as an alias for one version.').model);
  // The run's own number keeps a live run from reading what an earlier one cached.
  const instructions = `You help maintainers publish releases. This is run ${crypto.randomUUID()}.`;
  const messages: ModelMessage[] = [];
  try {
    for (const { say, event } of TURNS) {
      if (event === 'mode change') app.mode = 'write';
      if (event === 'revert') messages.length = messages.findLastIndex(({ role }) => role === 'user');
      app.reminder = event === 'reminder' ? 'Stay under 100 words.' : undefined;
      messages.push({ role: 'user', content: say });
      messages.push(...(await answer({ model, instructions, caps, app }, messages)));
      turn++;
    }
  } finally {
    await caps.close();
  }
  const cost = requests.reduce(
    (sum, it) => sum + it.read * PRICES.read + it.written * PRICES.written + it.uncached * PRICES.uncached,
    0,
  );
  const failedCalls = messages
    .flatMap(({ role, content }) => (role === 'tool' ? content : []))
    .filter((part) => part.type === 'tool-result' && part.output.type.startsWith('error'));
  if (!isLive && failedCalls.length > 0) throw new Error(`A scripted call failed: ${JSON.stringify(failedCalls)}`);
  return { requests, cost: Math.round(cost), repaid: endpoint.bill().repaid };
}

const row = (label: string, ...cells: (string | number | undefined)[]) =>
  console.log(label.padEnd(30) + cells.map((cell) => (cell ?? '').toLocaleString('en').padStart(10)).join(''));

console.log(
  isLive
    ? `Live, on ${MODEL_ID}.`
    : `Emulated billing for ${MODEL_ID}. Set ANTHROPIC_API_KEY and pass --live for the real API.`,
);
for (const [host, { withCapstan, without }] of Object.entries(HOSTS)) {
  const ours = await converse(withCapstan);
  const usual = await converse(without);
  console.log(`\n${host.padEnd(30)}${'with Capstan'.padStart(20)}${'in system prompt'.padStart(20)}`);
  row('Request', 'read', 'written', 'read', 'written');
  for (const [turn, { event, call }] of TURNS.entries()) {
    const [left = [], right = []] = [ours, usual].map(({ requests }) => requests.filter((it) => it.turn === turn));
    for (let step = 0; step < Math.max(left.length, right.length); step++) {
      const what = step === 0 ? event : !isLive && call?.name;
      row(
        `${turn + 1}.${step + 1} ${what || ''}`,
        left[step]?.read,
        left[step]?.written,
        right[step]?.read,
        right[step]?.written,
      );
    }
  }
  row('Cost, in uncached tokens', '', ours.cost, '', usual.cost);
  if (!isLive) row('Tokens paid for again', '', ours.repaid, '', usual.repaid);
  if (ours.repaid > 0) process.exitCode = 1;
}
