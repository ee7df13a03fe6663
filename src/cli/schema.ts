import { configJsonSchema } from '../config/json-schema.ts';
import { type Command, EXIT, parse, UsageError } from './command.ts';
import { toJson } from './print.ts';
import { importRegistry } from './registry.ts';

export const schema: Command = async (args, terminal) => {
  const { values, positionals } = parse(args, { import: { type: 'string' }, json: { type: 'boolean' } });
  if (positionals.length > 0) throw new UsageError('The schema goes to standard output. Save it with "> schema.json".');
  terminal.out(toJson(configJsonSchema(await importRegistry(values.import))));
  return EXIT.ok;
};
