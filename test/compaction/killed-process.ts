// Sends one history that is too long. In the phase "die" it is killed as the first request after the refusal leaves.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { createAnthropic } from '@ai-sdk/anthropic';
import { generateText } from 'ai';
import { capabilities, compaction, sqliteStore } from '../../src/index.ts';
import { anthropicEndpoint } from '../../src/testing/index.ts';
import { isSummaryRequest, page } from './support.ts';

const [host, folder, phase] = process.argv.slice(2);
const endpoint = anthropicEndpoint({ window: 6000 });
async function fetch(url, init) {
  if (phase === 'die' && endpoint.requests.length > 0) process.kill(process.pid, 'SIGKILL');
  const response = await endpoint.fetch(url, init);
  const request = endpoint.requests.at(-1);
  const outcome = request.refusal ? 'refused' : isSummaryRequest(request) ? 'summary' : 'answered';
  appendFileSync(join(folder, 'requests'), `${phase} ${outcome}\n`);
  return response;
}

const model = createAnthropic({ apiKey: 'test', fetch })('claude-opus-5-5');
const caps = capabilities([compaction({ economize: false })], { store: sqliteStore(join(folder, 'agent.db')) });
const messages = Array.from({ length: 21 }, (_, n) =>
  n % 2 ? { role: 'assistant', content: page(`answer${n}`, 800) } : { role: 'user', content: `Question ${n}?` },
);

if (host === 'mastra') {
  const { Agent } = await import('@mastra/core/agent');
  const { mastraProcessor } = await import('../../src/hosts/mastra/index.ts');
  const inputProcessors = [mastraProcessor(caps, { session: () => 's1' })];
  await new Agent({ id: 'agent', name: 'agent', instructions: '', model, inputProcessors }).generate(messages);
} else await generateText({ model, messages, ...(await caps.call({ session: 's1' })) });
