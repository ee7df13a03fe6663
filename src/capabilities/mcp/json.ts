import { sortedBy } from '../../util/compare.ts';
import { isPlainObject } from '../../util/json.ts';

export type JsonObject = Record<string, unknown>;

export const sortKeys = (object: JsonObject): JsonObject =>
  Object.fromEntries(sortedBy(Object.entries(object), ([key]) => key));

/** The same text whatever order a server or a database put the keys in. */
export const canonicalJson = (value: unknown): string =>
  JSON.stringify(value, (_key, inner: unknown) => (isPlainObject(inner) ? sortKeys(inner) : inner));
