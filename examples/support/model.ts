import { createAnthropic } from '@ai-sdk/anthropic';
import { anthropicEndpoint, type Reply } from 'capstan/testing';

const MODEL_ID = 'claude-opus-5-5';

export const isLive = process.argv.includes('--live');

if (isLive && !process.env.ANTHROPIC_API_KEY) {
  console.error('--live calls the real API, and needs ANTHROPIC_API_KEY to be set.');
  process.exit(2);
}

/** Claude on an emulated endpoint that gives these replies in turn or, with `--live`, the real model. */
export function exampleModel(...replies: Reply[]) {
  if (isLive) return createAnthropic()(MODEL_ID);
  const endpoint = anthropicEndpoint();
  endpoint.reply(...replies);
  return createAnthropic({ apiKey: 'emulated', fetch: endpoint.fetch })(MODEL_ID);
}
