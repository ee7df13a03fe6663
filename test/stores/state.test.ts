import { inMemoryStore } from 'capstan';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { testCaps } from '../support/hosts.ts';

function stateOn(store) {
  let state;
  testCaps([{ id: 'notes', install: (installation) => (state = installation.state({}).agent) }], { store });
  return state;
}

test('a write is seen by the next read, in whatever order the store answers', async () => {
  const changes = fc.array(fc.array(fc.option(fc.nat(9), { nil: undefined }), { maxLength: 4 }), { maxLength: 5 });
  const property = fc.asyncProperty(fc.scheduler(), changes, async (scheduler, writers) => {
    const store = inMemoryStore();
    const pause = () => scheduler.schedule(Promise.resolve());
    const read = async (shelf, since) => {
      await pause();
      return store.read(shelf, since).finally(pause);
    };
    const methods = ['write', 'search', 'shelves', 'erase', 'close'].map((name) => [name, store[name].bind(store)]);
    const state = stateOn({ ...Object.fromEntries(methods), read });
    const write = async (values, key) => {
      for (const value of values) {
        await (value === undefined ? state.delete(key) : state.set(key, value));
        expect(await state.get(key)).toBe(value);
      }
    };
    await scheduler.waitFor(state.list());
    await scheduler.waitFor(Promise.all(writers.map((values, index) => write(values, `k${index}`))));
    expect(await scheduler.waitFor(state.list())).toEqual(await stateOn(store).list());
    expect(await scheduler.waitFor(state.count())).toBe(writers.filter((values) => values.at(-1) !== undefined).length);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test('a list stays as it was, and comes back until something changes', async () => {
  const state = stateOn(inMemoryStore());
  await state.set('a', 1);
  const first = await state.list();
  expect(await state.list()).toBe(first);
  await state.set('b', 2);
  await state.set('a', 3);
  expect(first).toEqual([{ key: 'a', value: 1 }]);
  expect((await state.list()).map(({ value }) => value)).toEqual([2, 3]);
});
