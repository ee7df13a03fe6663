import { Client } from '@modelcontextprotocol/client';
import { InMemoryTransport, Server } from '@modelcontextprotocol/server';
import type { ToolDefinition } from '../scenario.ts';
import type { Stage } from './contender.ts';

/** A real MCP server and client, joined in memory. It lists those of the offered tools that are named `<name>_…`. */
export async function inProcessServer(name: string, run: Stage['run']) {
  const prefix = `${name}_`;
  let tools: ToolDefinition[] = [];
  const server = new Server({ name, version: '1' }, { capabilities: { tools: { listChanged: true } } });
  server.setRequestHandler('tools/list', () => ({ tools }));
  server.setRequestHandler('tools/call', async ({ params }) => ({
    content: [{ type: 'text', text: await run(prefix + params.name, params.arguments) }],
  }));
  const client = new Client({ name: 'bench', version: '1' });
  const [near, far] = InMemoryTransport.createLinkedPair();
  await Promise.all([server.connect(far), client.connect(near)]);

  async function offer(offered: readonly ToolDefinition[]): Promise<void> {
    const own = offered.filter((tool) => tool.name.startsWith(prefix));
    if (own.length === tools.length) return;
    tools = own.map((tool) => ({ ...tool, name: tool.name.slice(prefix.length) }));
    await server.sendToolListChanged();
  }
  return { client, offer };
}
