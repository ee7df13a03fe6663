import { ConfigError, loadCapabilities } from 'capstan/config';
import { expect, onTestFinished } from 'vitest';
import { folder } from '../support/folder.ts';

export async function loaded(config, options?) {
  const caps = await loadCapabilities(config, options);
  onTestFinished(() => caps.close());
  return caps;
}

export const fileOf = (text: string | Uint8Array, name = 'agent.yaml') => folder({ [name]: text }).at(name);

export async function refusal(config, options?): Promise<ConfigError> {
  const error = await loaded(config, options).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ConfigError);
  return error;
}

/** `line key: message` for each problem of this YAML. */
export async function problemsIn(yaml: string, options?) {
  const { problems } = await refusal(fileOf(yaml), options);
  return problems.map(({ line, key, message }) => `${line}${key ? ` ${key}` : ''}: ${message}`);
}
