import type { JSONObject, LanguageModelV4CallOptions, SharedV4ProviderOptions } from '@ai-sdk/provider';

type Params = LanguageModelV4CallOptions;

/** The options under several names, merged as provider packages merge them: a later name wins. */
export function optionsUnder(names: readonly string[], options: SharedV4ProviderOptions | undefined): JSONObject {
  return Object.assign({}, ...names.map((name) => options?.[name]));
}

export function withOptions(params: Params, name: string, values: JSONObject): Params {
  const { providerOptions } = params;
  return { ...params, providerOptions: { ...providerOptions, [name]: { ...providerOptions?.[name], ...values } } };
}

/** A field of an option whose shape only the provider package checks. */
export function fieldOf(option: unknown, key: string): unknown {
  return (option as Record<string, unknown> | null | undefined)?.[key];
}

/** The AI SDK's own `reasoning` setting, when it asks for anything. */
export function reasoningOf({ reasoning }: Params): string | undefined {
  return reasoning === 'provider-default' ? undefined : reasoning;
}

/** `auto` is what a request with no tool choice gets. */
export function toolChoiceOf({ toolChoice }: Params): Params['toolChoice'] {
  return toolChoice?.type === 'auto' ? undefined : toolChoice;
}

export function formatOf({ responseFormat }: Params): Params['responseFormat'] {
  return responseFormat?.type === 'json' ? responseFormat : undefined;
}
