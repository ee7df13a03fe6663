import type { Tool, ToolSet } from 'ai';

/**
 * The tools, with a stand-in for any other name. Only code that first asks whether the name is an own property gets
 * one, which is how the AI SDK looks up a tool that the history names.
 */
export function withStandIns(tools: ToolSet, standInFor: (name: string) => Tool | undefined): ToolSet {
  let asked: { name: string; value: Tool } | undefined;
  return new Proxy(tools, {
    getOwnPropertyDescriptor(target, name) {
      const own = Reflect.getOwnPropertyDescriptor(target, name);
      const value = own || typeof name === 'symbol' ? undefined : standInFor(name);
      if (!value) return own;
      asked = { name: String(name), value };
      return { value, configurable: true };
    },
    get(target, name) {
      const standIn = asked?.name === name ? asked.value : undefined;
      asked = undefined;
      return standIn ?? Reflect.get(target, name);
    },
  });
}
