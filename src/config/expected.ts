import type { z } from 'zod';

type Schema = z.core.$ZodType;

interface Definition {
  readonly type: string;
  readonly shape?: Record<string, Schema>;
  readonly options?: readonly Schema[];
  readonly values?: readonly unknown[];
  readonly entries?: Record<string, unknown>;
  readonly innerType?: Schema;
  readonly in?: Schema;
  readonly left?: Schema;
  readonly right?: Schema;
  readonly valueType?: Schema;
  readonly catchall?: Schema;
  readonly element?: Schema;
  getter?(): Schema;
}

const standIns = new WeakMap<Schema, Schema>();

/** Says what a schema takes that checks its input by hand. */
export const describeInput = (schema: Schema, input: Schema): void => void standIns.set(schema, input);

function formsOf(schema: Schema | undefined): Definition[] {
  if (!schema) return [];
  const definition = (standIns.get(schema) ?? schema)._zod.def as Definition;
  const { innerType, options, left, right } = definition;
  const inner = options ?? (left ? [left, right] : [innerType ?? definition.in ?? definition.getter?.()]);
  return inner[0] ? inner.flatMap(formsOf) : [definition];
}

/** What a zod schema takes at one place in a config. */
export class Expected {
  readonly #forms: readonly Definition[];
  readonly #kinds: ReadonlySet<string>;
  readonly #below = new Map<string, Expected>();

  constructor(schemas: readonly (Schema | undefined)[]) {
    this.#forms = schemas.flatMap(formsOf);
    this.#kinds = new Set(
      this.#forms.flatMap(
        ({ type, values, entries }) => (values ?? (entries && Object.values(entries)))?.map((it) => typeof it) ?? type,
      ),
    );
  }

  takes(kind: 'string' | 'number' | 'boolean' | 'array'): boolean {
    return this.#kinds.has(kind);
  }

  get keys(): string[] {
    return this.#forms.flatMap(({ shape }) => Object.keys(shape ?? {}));
  }

  at(step: PropertyKey): Expected {
    const named = ({ shape }: Definition) => (shape && Object.hasOwn(shape, step) ? shape[String(step)] : undefined);
    const name = typeof step === 'number' ? '[]' : this.#forms.some(named) ? `.${String(step)}` : '*';
    const expected =
      this.#below.get(name) ??
      new Expected(
        this.#forms.map((form) => (name === '[]' ? form.element : (named(form) ?? form.valueType ?? form.catchall))),
      );
    this.#below.set(name, expected);
    return expected;
  }
}
