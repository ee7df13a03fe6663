import { readFileSync } from 'node:fs';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/client/validators/ajv';
import { configJsonSchema } from 'capstan/config';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import shipped from '../../schema.json' with { type: 'json' };

const validatorOf = (schema) => {
  const validate = new AjvJsonSchemaValidator().getValidator(schema);
  return (yaml: string) => validate(parse(yaml)).valid;
};
const isValid = validatorOf(shipped);

test('schema.json is current: run `npm run schema` if not', () => {
  expect(shipped).toEqual(configJsonSchema());
});

test('it takes the example', () => {
  expect(isValid(readFileSync(new URL('../../examples/yaml/agent.yaml', import.meta.url), 'utf8'))).toBe(true);
});

test.each([
  ['memory', true],
  ['memory: ', true],
  ['compaction: { window: "${WINDOW}", model: small }', true],
  ['mcp: { servers: { a: { url: "${URL}", headers: { a: b } } } }', true],
  ['subagents: { agents: { a: { description: b, settings: { c: 1 }, capabilities: [clock] } } }', true],
  ['subagents: { agents: { a: { description: b, capabilities: [clok] } } }', false],
  ['clock: { timeZone: UTC }', true],
  ['memroy', false],
  ['mcp', false],
  ['{ memory: {}, clock: {} }', false],
  ['skills: { path: [a] }', false],
  ['skills: { match: a }', false],
  ['compaction: { window: big }', false],
  ['toolset: { id: a, tools: [b], approval: 3 }', false],
])('%s: %s', (item, expected) => {
  expect(isValid(`x-anchors: 1\ncapabilities:\n  - ${item}`)).toBe(expected);
});

test("it can hold a user's types", () => {
  const tone = { schema: ({ path }) => z.strictObject({ guide: path }), create() {} };
  const isValidWithTone = validatorOf(configJsonSchema({ types: { tone } }));
  expect(isValidWithTone('capabilities: [{ tone: { guide: a.md } }]')).toBe(true);
  expect(isValidWithTone('capabilities: [tone]')).toBe(false);
});
