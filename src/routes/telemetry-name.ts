/** Where the conventions' name for a provider is not the first word of the AI SDK's. The first match counts. */
const PROVIDERS: readonly (readonly [RegExp, string])[] = [
  [/^(?:amazon-)?bedrock/, 'aws.bedrock'],
  [/^(?:google[.-]?)?vertex/i, 'gcp.vertex_ai'],
  [/^google/, 'gcp.gemini'],
  [/^azure/, 'azure.ai.openai'],
  [/^mistral/, 'mistral_ai'],
  [/^xai/, 'x_ai'],
];

/** A provider as OpenTelemetry's GenAI conventions name it. */
export const telemetryName = (provider: string): string =>
  PROVIDERS.find(([pattern]) => pattern.test(provider))?.[1] ?? provider.replace(/\..*/s, '');
