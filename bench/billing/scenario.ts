import { seededWords } from './words.ts';
import { isChats, type RecordedTurn, type Workload } from './workload.ts';

// The recordings hold no capabilities. These are the assumptions laid over them; turns count from 0 in each session.
const MCP = { tools: 48, late: 25, characters: 31_000, connects: 10, connectsInChat: 1, dropsOut: 40, callEvery: 12 };
const MCP_CALL = { input: 80, result: 1200 };
const SKILLS = { count: 12, oneMoreFrom: 20, description: 200, instructions: 3000 };
const FACTS = { count: 6, every: 8, everyInChat: 3, length: 80 };
const MODE_FLIPS_EVERY = 15;
const OWN_TOOL_CHARACTERS = 600;
/** The recordings hold next to no reasoning, and a model that binds it can refuse nothing without some. */
const LEAST_REASONING = 200;
const START = Date.UTC(2030, 0, 7, 9);
/** deepagents keeps these names for its own tools. */
const RESERVED = new Set(['ls', 'read_file', 'write_file', 'edit_file', 'glob', 'grep', 'execute', 'task']);

export interface ToolDefinition {
  name: string;
  description: string;
  inputSchema: {
    type: 'object';
    properties: Record<string, { type: 'string'; description?: string }>;
    required: string[];
  };
}

export interface Skill {
  name: string;
  description: string;
  instructions: string;
}

export interface Call {
  name: string;
  input: { text: string };
  result: string;
}

export interface Step {
  /** Milliseconds since the epoch. */
  at: number;
  text: string;
  reasoning: string;
  calls: Call[];
}

/** One message of the user, the steps that answer it, and what the capabilities hold meanwhile. */
export interface Turn {
  prompt: string;
  steps: Step[];
  skills: Skill[];
  facts: string[];
  mode: string;
  time: string;
  connected: ToolDefinition[];
}

export interface Session {
  id: string;
  user: string;
  turns: Turn[];
}

export interface Scenario {
  system: string;
  ownTools: ToolDefinition[];
  /** Named `<server>_<tool>`. */
  mcpTools: ToolDefinition[];
  /** Those that every session starts with. */
  skills: Skill[];
  calm: boolean;
  sessions: Session[];
}

type Words = ReturnType<typeof seededWords>;

const times = <ITEM>(length: number, create: (index: number) => ITEM) => Array.from({ length }, (_, i) => create(i));

function defineTool(name: string, characters: number, words: Words): ToolDefinition {
  const text = { type: 'string' as const, description: words(characters / 3) };
  const inputSchema = { type: 'object' as const, properties: { text }, required: ['text'] };
  const frame = JSON.stringify({ name, description: '', inputSchema }).length;
  return { name, description: words(Math.round(characters - frame)), inputSchema };
}

function mcpToolName(index: number): string {
  const verb = ['get', 'list', 'create', 'update', 'delete', 'find'][index % 6];
  const noun = ['page', 'comment', 'label', 'folder', 'ticket', 'project', 'release', 'member'][Math.floor(index / 6)];
  return `${index < MCP.tools - MCP.late ? 'wiki' : 'tracker'}_${verb}_${noun}`;
}

/** An agent loop ends at the first step with no call, and at no other. Recordings of interrupted turns differ. */
function asLoops({ user, steps }: RecordedTurn): RecordedTurn[] {
  const last = steps.at(-1);
  if (!last) return [];
  const end = steps.findIndex(({ calls }) => calls.length === 0) + 1;
  if (end === 0) return [{ user, steps: [...steps, { at: last.at, text: 1, thinking: 0, calls: [] }] }];
  return [{ user, steps: steps.slice(0, end) }, ...asLoops({ user: 1, steps: steps.slice(end) })];
}

/** Fills a workload with words, and lays the capabilities over it. In a calm scenario none of them changes. */
export function buildScenario(workload: Workload, { calm = false, reasons = false } = {}): Scenario {
  const words = seededWords(1);
  const chats = isChats(workload);
  const system = words(workload.system);
  const mcpTools = times(MCP.tools, (index) => defineTool(mcpToolName(index), MCP.characters / MCP.tools, words));
  const earlyTools = mcpTools.slice(0, MCP.tools - MCP.late);
  const skills = times(SKILLS.count + 1, (index) => ({
    name: `skill-${index + 10}`,
    description: words(SKILLS.description),
    instructions: words(SKILLS.instructions),
  }));
  const ownNames = new Set<string>();
  const origin = workload.sessions[0]?.turns[0]?.steps[0]?.at ?? 0;
  let now = START;
  let mcpCalls = 0;

  function ownName(tool: string): string {
    const name = RESERVED.has(tool) ? `${tool}_tool` : tool;
    ownNames.add(name);
    return name;
  }

  const fillCall = (name: string, sizes: { input: number; result: number }): Call => ({
    name,
    input: { text: words(Math.max(0, sizes.input - '{"text":""}'.length)) },
    result: words(sizes.result),
  });

  function fillStep({ at, text, thinking, calls }: RecordedTurn['steps'][number]): Step {
    now = Math.max(now, START + Math.round((at - origin) * 1000));
    return {
      at: now,
      text: words(Math.max(text, calls.length === 0 ? 1 : 0)),
      reasoning: words(Math.max(thinking, reasons ? LEAST_REASONING : 0)),
      calls: calls.map((call) => fillCall(ownName(call.tool), call)),
    };
  }

  function fillTurn(recorded: RecordedTurn, index: number, facts: string[]): Turn {
    const steps = recorded.steps.map(fillStep);
    const at = steps[0]?.at ?? now;
    const elapsed = calm ? 0 : index;
    const isLate = index < (chats ? MCP.connectsInChat : MCP.connects) || index === MCP.dropsOut;
    const connected = isLate && !calm ? earlyTools : mcpTools;
    if ((index + 1) % MCP.callEvery === 0) {
      const { name } = connected[(mcpCalls++ * 11) % connected.length] as ToolDefinition;
      steps.unshift({
        at,
        text: '',
        reasoning: words(reasons ? LEAST_REASONING : 0),
        calls: [fillCall(name, MCP_CALL)],
      });
    }
    const known = FACTS.count + Math.floor(elapsed / (chats ? FACTS.everyInChat : FACTS.every));
    while (facts.length < known) facts.push(words(FACTS.length));
    const [day, hour] = new Date(at).toISOString().split(/[T:]/);
    return {
      prompt: words(Math.max(1, recorded.user)),
      steps,
      skills: skills.slice(0, SKILLS.count + Number(elapsed >= SKILLS.oneMoreFrom)),
      facts: [...facts],
      mode: `Mode: ${Math.floor(elapsed / MODE_FLIPS_EVERY) % 2 ? 'plan' : 'build'}.`,
      time: calm ? `It is ${day} (UTC).` : `It is ${day} ${hour}:00 (UTC).`,
      connected,
    };
  }

  const sessions = workload.sessions.map(({ turns }, number) => {
    const facts: string[] = [];
    const filled = turns.flatMap(asLoops).map((turn, index) => fillTurn(turn, index, facts));
    return { id: `session-${number}`, user: `user-${number}`, turns: filled };
  });
  const ownTools = [...ownNames].map((name) => defineTool(name, OWN_TOOL_CHARACTERS, words));
  return { system, ownTools, mcpTools, skills: skills.slice(0, SKILLS.count), calm, sessions };
}
