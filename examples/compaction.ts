// Forty long results pass through a 16,000-token window, and the first can still be read back.
import { generateText, isStepCount, tool } from 'ai';
import { capabilities, compaction, inMemoryStore } from 'capstan';
import { z } from 'zod';
import { exampleModel } from './support/model.ts';

const PAGES = 40;
const reads = Array.from({ length: PAGES }, (_, page) => ({ calls: [{ name: 'read_log', input: { page } }] }));
const recall = { calls: [{ name: 'recall_output', input: { query: 'deploy-0' } }] };

const read_log = tool({
  inputSchema: z.object({ page: z.number() }),
  execute: ({ page }) => `${'GET /health 200\n'.repeat(400)}deploy-${page} finished`,
});

let largest = 0;
const caps = capabilities([compaction({ window: 16_000 })], {
  store: inMemoryStore(),
  onReport({ usage, rebuild }) {
    largest = Math.max(largest, usage?.input ?? 0);
    if (rebuild) console.log(`Rebuilt for ${rebuild.cause}: the request now has ${usage?.input} tokens.`);
  },
});

const { staticToolResults } = await generateText({
  model: exampleModel(...reads, recall, 'The first deploy finished.'),
  prompt: `Read pages 0 to ${PAGES - 1} of the log one by one, then recall how the first deploy ended.`,
  stopWhen: isStepCount(50),
  ...(await caps.call({ session: 'chat-1', tools: { read_log } })),
});
const recalled = staticToolResults.find(({ toolName }) => toolName === 'recall_output');
console.log(`The largest request had ${largest} tokens.`);
console.log(`Read back: ${String(recalled?.output).match(/deploy-0 \w+/)}`);

await caps.close();
