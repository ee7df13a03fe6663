import { Agent } from '@mastra/core/agent';
import { createTool } from '@mastra/core/tools';
import { capabilities, defineCapability, toolset } from 'capstan';
import { fromMastraTools, mastraProcessor } from 'capstan/mastra';
import { z } from 'zod';

const refund = createTool({
  id: 'refund',
  description: 'Refunds an order.',
  inputSchema: z.object({ order: z.string() }),
  execute: async ({ order }) => ({ order }),
});
const tenant = defineCapability({ id: 'tenant', contextSchema: z.object({ tenant: z.string() }) });
const caps = capabilities([tenant, toolset({ id: 'shop', tools: fromMastraTools({ refund }) })]);

new Agent({
  id: 'support',
  name: 'Support',
  model: 'anthropic/claude-opus-5-5',
  instructions: 'Help.',
  inputProcessors: [mastraProcessor(caps, { session: ({ thread }) => thread })],
});

// @ts-expect-error A capability is not the result of capabilities().
mastraProcessor(tenant);
// @ts-expect-error A user is a string.
mastraProcessor(caps, { user: () => 7 });
