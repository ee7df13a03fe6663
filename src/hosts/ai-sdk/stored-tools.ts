import { jsonSchema, type ModelMessage, type Tool, type ToolResultPart, type ToolSet } from 'ai';

// `createAgentUIStream` converts stored messages with `agent.tools` before the call's own tools are known. A tool that
// is missing there loses its output. So a stand-in answers for it, and `convertStoredOutputs` finishes the job.

type Conversion = Parameters<NonNullable<Tool['toModelOutput']>>[0];

const unconverted = new WeakMap<ToolResultPart['output'], Conversion>();

export const storedToolStandIn: Tool = {
  inputSchema: jsonSchema({ type: 'object' }),
  toModelOutput(conversion: Conversion) {
    const { output } = conversion;
    const plain = {
      type: typeof output === 'string' ? 'text' : 'json',
      value: output ?? null,
    } as ToolResultPart['output'];
    unconverted.set(plain, conversion);
    return plain;
  },
};

export async function convertStoredOutputs(messages: readonly ModelMessage[], tools: ToolSet): Promise<ModelMessage[]> {
  const isUnconverted = (part: { type: string }) =>
    part.type === 'tool-result' && unconverted.has((part as ToolResultPart).output);
  const convert = async (part: ToolResultPart) => {
    const conversion = unconverted.get(part.output);
    const output = conversion && (await (tools[part.toolName] as Tool | undefined)?.toModelOutput?.(conversion));
    return output ? { ...part, output } : part;
  };
  const converted = [...messages];
  for (const [index, message] of messages.entries()) {
    if (message.role !== 'tool' || !message.content.some(isUnconverted)) continue;
    const content = message.content.map((part) => (part.type === 'tool-result' ? convert(part) : part));
    converted[index] = { ...message, content: await Promise.all(content) };
  }
  return converted;
}
