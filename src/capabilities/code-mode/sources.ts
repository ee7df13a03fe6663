import type { Tool, ToolSet } from 'ai';
import { CapstanError } from '../../errors.ts';
import type { AnyCapability, Installation, Scope } from '../capability.ts';
import { checkCapability } from '../define-capability.ts';

export type CodeTools = ToolSet | AnyCapability;

/** One origin of the tools that code may call. */
export interface Source {
  readonly id: string;
  readonly tools: NonNullable<AnyCapability['tools']>;
  readonly defer: boolean | 'auto';
  /** A wrapped capability's tools must see its state, not code mode's. */
  scopeFrom<SCOPE extends Scope>(scope: SCOPE): SCOPE;
}

const isCapability = (given: CodeTools): given is AnyCapability => typeof given.id === 'string';

/** Takes the tools out of each capability. The rest of it joins the agent as a member, with all its other hooks. */
export function splitSources(list: readonly CodeTools[]): { sources: Source[]; members: AnyCapability[] } {
  const sources: Source[] = [];
  function withoutTools(capability: AnyCapability): AnyCapability {
    checkCapability(capability);
    const { id, tools, defer = 'auto' } = capability;
    let installation: Installation | undefined;
    const scopeFrom: Source['scopeFrom'] = (scope) => ({ ...scope, state: installation?.state(scope) ?? scope.state });
    if (tools) sources.push({ id, tools, defer, scopeFrom });
    return {
      ...capability,
      tools: undefined,
      members: capability.members?.map(withoutTools),
      install(latest) {
        installation = latest;
        capability.install?.(latest);
      },
    };
  }
  const members = list.filter(isCapability).map(withoutTools);

  const loose = list.filter((given): given is ToolSet => !isCapability(given));
  const sets = loose.map((tools, index) => ({ source: { id: `tools[${index}]` }, tools }));
  const fixed = sources.flatMap((source) => (typeof source.tools === 'object' ? { source, tools: source.tools } : []));
  byName([...sets, ...fixed]);
  const tools = Object.fromEntries(loose.flatMap((set) => Object.entries(set)));
  for (const [name, tool] of Object.entries(tools)) {
    if (typeof tool?.execute === 'function' && tool.needsApproval !== true) continue;
    const problem = tool?.execute ? 'always needs approval' : 'has no execute function';
    throw new CapstanError('invalid-option', `codeMode(): "${name}" ${problem}. Give it to the agent instead.`);
  }
  return { sources: [{ id: '', tools, defer: 'auto', scopeFrom: (scope) => scope }, ...sources], members };
}

export async function toolsOf(source: Source, scope: Scope): Promise<{ source: Source; tools: ToolSet }> {
  const { tools } = source;
  return { source, tools: typeof tools === 'function' ? await tools(source.scopeFrom(scope) as Scope<never>) : tools };
}

export function byName<SOURCE extends { id: string }>(sets: readonly { source: SOURCE; tools: ToolSet }[]) {
  const all = new Map<string, { source: SOURCE; tool: Tool }>();
  for (const { source, tools } of sets) {
    for (const [name, tool] of Object.entries(tools)) {
      const other = all.get(name)?.source;
      if (other) {
        const owners = `"${other.id || 'tools'}" and "${source.id}"`;
        throw new CapstanError('name-clash', `codeMode(): ${owners} both have a tool "${name}". Give one a prefix.`);
      }
      all.set(name, { source, tool: tool as Tool });
    }
  }
  return all;
}
