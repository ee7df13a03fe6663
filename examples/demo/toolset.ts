import { fileURLToPath } from 'node:url';
import type { LanguageModel } from 'ai';
import { capabilities, defineCapability, inMemoryStore, mcp, memory, skills, subagents } from 'capstan';
import { project } from './script.ts';

export interface AppState {
  mode: 'plan' | 'write';
  reminder?: string;
}

const fileServer = fileURLToPath(import.meta.resolve('@modelcontextprotocol/server-filesystem/dist/index.js'));

export async function demoToolset(app: AppState, reviewerModel: LanguageModel) {
  const servers = mcp({
    servers: { files: { command: process.execPath, args: [fileServer, project], include: ['read_*', 'list_*'] } },
  });
  const caps = capabilities(
    [
      skills({ paths: [fileURLToPath(new URL('skills', import.meta.url))] }),
      memory(),
      servers,
      subagents({
        agents: {
          reviewer: {
            description: 'Judges whether a change breaks users.',
            instructions: 'Be brief.',
            model: reviewerModel,
          },
        },
      }),
      defineCapability({
        id: 'mode',
        instructions: () => [
          { id: 'rules', content: 'In plan mode, only propose. In write mode, produce the text.', dynamic: false },
          { id: 'current', content: `Mode: ${app.mode}.`, dynamic: true },
        ],
        reminders: () => app.reminder,
      }),
    ],
    { store: inMemoryStore() },
  );
  await servers.status();
  return caps;
}

export type DemoToolset = Awaited<ReturnType<typeof demoToolset>>;
