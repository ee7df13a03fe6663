import { createAmazonBedrock } from '@ai-sdk/amazon-bedrock';
import { createAmazonBedrockAnthropic } from '@ai-sdk/amazon-bedrock/anthropic';
import { createAnthropic } from '@ai-sdk/anthropic';
import { createAzure } from '@ai-sdk/azure';
import { createDeepSeek } from '@ai-sdk/deepseek';
import { createGoogle } from '@ai-sdk/google';
import { createGoogleVertexAnthropic } from '@ai-sdk/google-vertex/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { createOpenRouter } from '@openrouter/ai-sdk-provider';
import { createGateway, generateText, isStepCount, streamText } from 'ai';
import {
  anthropicEndpoint,
  assertAppendOnly,
  converseEndpoint,
  deepseekEndpoint,
  geminiEndpoint,
  implicitPrefixEndpoint,
  openaiEndpoint,
  openrouterEndpoint,
} from 'capstan/testing';
import { describe, expect, test } from 'vitest';
import { gatewayFetch } from '../support/gateway.ts';
import { aTool, system, tokens } from './support.ts';

const opus = 'claude-opus-5-5';
const region = 'us-east-1';
const vertex = { project: 'p', location: 'global', generateAuthToken: async () => 'x' };

const wires = [
  [
    'Anthropic',
    anthropicEndpoint,
    (o) => createAnthropic(o)(opus),
    opus,
    'prompt is too long: 5001 tokens > 100 maximum',
  ],
  [
    'Vertex',
    anthropicEndpoint,
    ({ fetch }) => createGoogleVertexAnthropic({ ...vertex, fetch })(opus),
    opus,
    'too long: 5001',
  ],
  [
    'InvokeModel',
    anthropicEndpoint,
    (o) => createAmazonBedrockAnthropic({ ...o, region })(`us.anthropic.${opus}`),
    `us.anthropic.${opus}`,
    'Input is too long',
  ],
  [
    'Converse',
    converseEndpoint,
    (o) => createAmazonBedrock({ ...o, region })(`us.anthropic.${opus}`),
    `us.anthropic.${opus}`,
    'Input is too long',
  ],
  ['Responses', openaiEndpoint, (o) => createOpenAI(o)('gpt-5.6'), 'gpt-5.6', 'exceeds the context window'],
  ['Chat', openaiEndpoint, (o) => createOpenAI(o).chat('gpt-5.6'), 'gpt-5.6', 'resulted in 5001 tokens'],
  [
    'Azure',
    openaiEndpoint,
    (o) => createAzure({ ...o, resourceName: 'r' })('gpt-5.6'),
    'gpt-5.6',
    'exceeds the context window',
  ],
  [
    'Gemini',
    geminiEndpoint,
    (o) => createGoogle(o)('gemini-3.5-flash'),
    'gemini-3.5-flash',
    'token count (5001) exceeds',
  ],
  ['DeepSeek', deepseekEndpoint, (o) => createDeepSeek(o)('deepseek-v4-pro'), 'deepseek-v4-pro', 'you requested 5001'],
  [
    'compatible',
    implicitPrefixEndpoint,
    (o) => createOpenAICompatible({ ...o, name: 'l', baseURL: 'http://local.test', includeUsage: true })('qwen'),
    'qwen',
    'you requested 5001',
  ],
  [
    'OpenRouter Claude',
    openrouterEndpoint,
    (o) => createOpenRouter(o)('anthropic/claude-opus-5.5'),
    'anthropic/claude-opus-5.5',
    'about 5001',
  ],
  ['OpenRouter other', openrouterEndpoint, (o) => createOpenRouter(o)('qwen/qwen4'), 'qwen/qwen4', 'about 5001'],
  [
    'Gateway',
    anthropicEndpoint,
    (o) => createGateway({ apiKey: 'x', fetch: gatewayFetch(createAnthropic(o)(opus)) })('anthropic/claude-opus-5.5'),
    opus,
    'too long: 5001',
  ],
] as const;

const marks = { anthropic: { cacheControl: { type: 'ephemeral' } }, bedrock: { cachePoint: { type: 'default' } } };

async function streamed(options) {
  const parts = [];
  const result = streamText({ ...options, onError() {} });
  try {
    for await (const part of result.stream) parts.push(part);
  } catch (error) {
    parts.push({ type: 'error', error });
  }
  const text = parts.flatMap((part) => (part.type === 'text-delta' ? part.text : [])).join('');
  return { result, text, error: parts.find((part) => part.type === 'error')?.error };
}

describe.each(wires)('%s', (name, create, connect, modelId, overflow) => {
  function setUp(options = {}) {
    const endpoint = create(options);
    const model = connect({ apiKey: 'x', fetch: endpoint.fetch });
    return { endpoint, call: { model, instructions: system(tokens(5000), marks), prompt: 'Hi', maxRetries: 0 } };
  }

  test.each(['generate', 'stream'])('carries reasoning, text, parallel calls and usage (%s)', async (mode) => {
    const { endpoint, call } = setUp();
    const long = `Done ${'🧭'.repeat(100)}`;
    const calls = [1, 2].map((n) => ({ name: 'look', input: { n } }));
    endpoint.reply({ reasoning: 'First.', text: 'Looking.', calls }, { reasoning: 'Second.', calls: [calls[0]] }, long);
    const options = { ...call, tools: { look: aTool() }, stopWhen: isStepCount(5) };
    const steps = await (mode === 'generate' ? await generateText(options) : streamText(options)).steps;

    expect(steps.map((step) => step.text)).toEqual(['Looking.', '', long]);
    expect(steps.map((step) => step.finishReason)).toEqual(['tool-calls', 'tool-calls', 'stop']);
    expect(steps[0].toolCalls.map(({ input }) => input)).toEqual([{ n: 1 }, { n: 2 }]);
    if (name !== 'Chat') expect(steps[0].reasoningText).toBe('First.');
    expect(
      steps.map(({ usage }) => [usage.inputTokens, usage.inputTokenDetails.cacheReadTokens, usage.outputTokens]),
    ).toEqual(endpoint.requests.map(({ usage }) => [usage.input, usage.read, usage.output]));
    const last = endpoint.requests[2];
    expect(last).toMatchObject({ model: modelId, toolNames: ['look'] });
    expect(last.usage.read).toBeGreaterThan(5000);
    expect(last.text).toContain('Looking.\nlook{"n":1}\nlook{"n":2}\nseen\nseen');
    assertAppendOnly(endpoint.requests);
  });

  test('overflows in the wording of the provider', async () => {
    const { endpoint, call } = setUp({ window: 100 });
    await expect(generateText(call)).rejects.toThrow(overflow);
    expect((await streamed(call)).error.message).toContain(overflow);
    expect(endpoint.bill()).toMatchObject({ requests: 2, refusals: 2, cost: 0 });
  });

  test('fails with a status, or inside the stream', async () => {
    const { endpoint, call } = setUp();
    endpoint.reply({ error: { status: 429, message: 'Slow down' } });
    await expect(generateText(call)).rejects.toMatchObject({
      statusCode: 429,
      message: expect.stringContaining('Slow down'),
    });
    endpoint.reply({ error: { status: 500, message: 'Broke', inStream: true } });
    expect((await streamed(call)).error.message).toContain('Broke');
    expect(endpoint.requests.map(({ error, refusal, cost }) => [error, refusal, cost])).toEqual([
      ['Slow down', undefined, 0],
      ['Broke', undefined, 0],
    ]);
  });

  test('cuts a stream short', async () => {
    const { endpoint, call } = setUp();
    endpoint.reply({ text: 'Half of it', cutAfter: 4 });
    const { text, error } = await streamed(call);
    expect(text).toBe('Half');
    expect(error).toBeInstanceOf(Error);
    expect(endpoint.requests[0].usage.input).toBe(5001);
  });
});
