import type { LanguageModelV4CallOptions } from '@ai-sdk/provider';
import { optionsUnder, reasoningOf, withOptions } from './provider-options.ts';
import type { EffortCarrier } from './route.ts';

type Params = LanguageModelV4CallOptions;

/** Where a provider package looks for the effort before it falls back on the AI SDK's `reasoning`. */
export interface EffortOption {
  readonly names: readonly string[];
  readonly key: string;
}

export function effortOf({ names, key }: EffortOption, params: Params): unknown {
  return optionsUnder(names, params.providerOptions)[key] ?? reasoningOf(params);
}

export function effortCarrier(
  option: EffortOption,
  levels: readonly string[],
  message: EffortCarrier['message'],
): EffortCarrier {
  return {
    read: (params) => levels.find((level) => level === effortOf(option, params)),
    write(params, level) {
      const name = option.names.findLast((name) => params.providerOptions?.[name]?.[option.key] != null);
      if (name) return withOptions(params, name, { [option.key]: level });
      return { ...params, reasoning: level as Params['reasoning'] };
    },
    message,
  };
}
