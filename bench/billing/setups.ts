import type { AiSdkOptions } from './contenders/ai-sdk.ts';
import type { CapstanOptions } from './contenders/capstan.ts';
import type { Contender } from './contenders/contender.ts';
import type { PeerOptions } from './contenders/peer.ts';

/** `stretched` peers go beyond tuning: native deferral, the one-hour lifetime or a short history. */
export type Group = 'capstan' | 'documented' | 'tuned' | 'stretched' | 'limit';

/** Plain data, so that it can be sent to a worker. */
export type Setup = { name: string; group: Group } & (
  | { framework: 'capstan'; options: CapstanOptions }
  | { framework: 'ai-sdk'; options: AiSdkOptions }
  | { framework: 'mastra' | 'deepagents'; options: PeerOptions }
  | { framework: 'limit'; options?: undefined }
);

export const HOSTS = ['AI SDK', 'Mastra'] as const;

export const POLICIES = { 'keeps 6k': { keepRecent: 6000 }, defaults: {}, 'no compaction': false } as const;
export type Policy = keyof typeof POLICIES;

export const capstanOn = (host: CapstanOptions['host'], policy: Policy): Setup => ({
  name: `Capstan on ${host}, ${policy}`,
  group: 'capstan',
  framework: 'capstan',
  options: { host, compaction: POLICIES[policy] },
});

export const aiSdkDocumented: Setup = {
  name: 'AI SDK documented',
  group: 'documented',
  framework: 'ai-sdk',
  options: { summariseAt: 100_000 },
};
export const aiSdkTuned: Setup = {
  name: 'AI SDK tuned',
  group: 'tuned',
  framework: 'ai-sdk',
  options: { tuned: true, summariseAt: 55_000, keep: 20_000 },
};
export const mastraDocumented: Setup = {
  name: 'Mastra documented',
  group: 'documented',
  framework: 'mastra',
  options: {},
};
export const mastraTuned: Setup = {
  name: 'Mastra tuned',
  group: 'tuned',
  framework: 'mastra',
  options: { tuned: true },
};
export const deepagents: Setup = {
  name: 'deepagents documented',
  group: 'documented',
  framework: 'deepagents',
  options: {},
};
export const limit: Setup = { name: 'The limit', group: 'limit', framework: 'limit' };

const EXTRAS = {
  deferral: { defer: true },
  '1h': { ttl: '1h' },
  'lean observer': { leanObserver: true },
  drop_block: { dropReasoning: true },
  'keeps 6k': { keep: 6000, summariseAt: 25_000 },
};

export const stretched = (setup: Setup, ...extras: (keyof typeof EXTRAS)[]): Setup => ({
  ...setup,
  name: [setup.name, ...extras].join(' + '),
  group: 'stretched',
  options: Object.assign({}, setup.options, ...extras.map((extra) => EXTRAS[extra])),
});

/** Loads only the framework that the set-up needs. */
export async function contenderFor({ framework, options }: Setup): Promise<Contender> {
  switch (framework) {
    case 'capstan':
      return (await import('./contenders/capstan.ts')).capstan(options);
    case 'ai-sdk':
      return (await import('./contenders/ai-sdk.ts')).aiSdk(options);
    case 'limit':
      return (await import('./contenders/ai-sdk.ts')).limit;
    case 'mastra':
      return (await import('./contenders/mastra.ts')).mastra(options);
    case 'deepagents':
      // By URL, so that the project type-checks without the peers installed.
      return (await import(new URL('../peers/deepagents.ts', import.meta.url).href)).deepagents(options);
  }
}
