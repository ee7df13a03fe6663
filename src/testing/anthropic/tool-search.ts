import type { ScriptedCall } from '../core/types.ts';
import type { Content, Tool } from './request.ts';

const MAX_RESULTS = 5;

function scorer(searchTool: Tool, query: string): (text: string) => number {
  if (searchTool.type?.includes('regex')) {
    const pattern = new RegExp(query.replace(/^\(\?i\)/, ''), 'i');
    return (text) => Number(pattern.test(text));
  }
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return (text) => words.filter((word) => text.toLowerCase().includes(word)).length;
}

/** If the call is to a server-side tool search, runs it over the deferred tools and returns the call and its result. */
export function serverToolSearch(call: Required<ScriptedCall>, tools: readonly Tool[]): Content[] | undefined {
  const searchTool = tools.find(({ name, type }) => name === call.name && type?.startsWith('tool_search_tool'));
  if (!searchTool) return undefined;
  const { pattern, query = pattern ?? '' } = call.input as { pattern?: string; query?: string };
  const score = scorer(searchTool, query);
  const tool_references = tools
    .filter((tool) => tool.defer_loading)
    .map(({ name, description = '' }) => ({ name, score: name === query ? 1e6 : score(name) * 2 + score(description) }))
    .filter((match) => match.score > 0)
    .sort((a, b) => b.score - a.score)
    .slice(0, MAX_RESULTS)
    .map(({ name }) => ({ type: 'tool_reference', tool_name: name }));
  const id = `srv${call.id}`;
  return [
    { type: 'server_tool_use', id, name: call.name, input: call.input },
    {
      type: 'tool_search_tool_result',
      tool_use_id: id,
      content: { type: 'tool_search_tool_search_result', tool_references },
    },
  ];
}
