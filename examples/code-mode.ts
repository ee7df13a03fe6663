// The model adds up 1,000 orders in one step, and none of them enters the conversation.
import { generateText, isStepCount, tool } from 'ai';
import { capabilities, codeMode, inMemoryStore } from 'capstan';
import { z } from 'zod';
import { exampleModel } from './support/model.ts';

const orders = tool({
  description: 'Lists orders, 100 a page, from page 0. Empty past the end.',
  inputSchema: z.object({ page: z.int() }),
  outputSchema: z.array(z.object({ region: z.string(), total: z.number() })),
  execute: ({ page }) =>
    Array.from({ length: page < 10 ? 100 : 0 }, (_, row) => ({
      region: row % 3 ? 'north' : 'south',
      total: page + row,
    })),
});

const code = `
const sales = {};
for (let page = 0, rows; (rows = await tools.orders({ page })).length > 0; page++) {
  for (const { region, total } of rows) sales[region] = (sales[region] ?? 0) + total;
}
return sales;`;
const model = exampleModel({ calls: [{ name: 'run_code', input: { code } }] }, 'The north sold more.');

const caps = capabilities([codeMode({ tools: { orders }, timeoutMs: 10_000 })], { store: inMemoryStore() });

const { text, toolResults } = await generateText({
  model,
  prompt: 'Which region sold more?',
  stopWhen: isStepCount(5),
  ...(await caps.call({ session: 'chat-1' })),
});
for (const { output } of toolResults) console.log('The code returned', output);
console.log(text);

await caps.close();
