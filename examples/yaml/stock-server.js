// A small MCP server for agent.yaml to start.
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

const stock = new Map(Object.entries({ 'helmet M': 0, 'helmet L': 4 }));

serveStdio(() => {
  const server = new McpServer({ name: 'stock', version: '1.0.0' });
  server.registerTool(
    'count',
    { description: 'Counts an item in stock, such as "helmet L".', inputSchema: z.object({ item: z.string() }) },
    ({ item }) => ({ content: [{ type: 'text', text: `${stock.get(item) ?? 0} in stock` }] }),
  );
  return server;
});
