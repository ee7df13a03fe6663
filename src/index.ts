export type {
  AnyCapability,
  Capability,
  Installation,
  MaybePromise,
  NestedCall,
  ReplyScope,
  ResponseScope,
  Scope,
  ToolCallScope,
} from './capabilities/capability.ts';
export { type ClockOptions, clock } from './capabilities/clock/clock.ts';
export { type CodeModeOptions, codeMode } from './capabilities/code-mode/code-mode.ts';
export { compaction } from './capabilities/compaction/compaction.ts';
export type { CompactionOptions } from './capabilities/compaction/options.ts';
export { defineCapability } from './capabilities/define-capability.ts';
export type { EditedMessage, EditsScope, ProposedEdit, Urgency } from './capabilities/edits.ts';
export type { McpServerStatus } from './capabilities/mcp/fleet.ts';
export { type Mcp, type McpPrompt, mcp } from './capabilities/mcp/mcp.ts';
export type { McpCall, McpOptions, McpServer } from './capabilities/mcp/options.ts';
export type { McpResource } from './capabilities/mcp/resources.ts';
export type { McpResult } from './capabilities/mcp/results.ts';
export type { MemoryApi } from './capabilities/memory/api.ts';
export type { ExtractOptions, Extractor } from './capabilities/memory/extract.ts';
export type { Fact } from './capabilities/memory/facts.ts';
export { type Memory, memory } from './capabilities/memory/memory.ts';
export type { MemoryOptions } from './capabilities/memory/options.ts';
export {
  type ProjectInstructionsOptions,
  projectInstructions,
} from './capabilities/project-instructions/project-instructions.ts';
export type { InlineSkill, SkillsOptions } from './capabilities/skills/options.ts';
export type { SkillInfo } from './capabilities/skills/skill.ts';
export { type Skills, skills } from './capabilities/skills/skills.ts';
export type { State, StateEntry, States } from './capabilities/state.ts';
export type { Delegation } from './capabilities/subagents/delegation.ts';
export type { Subagent, SubagentsOptions } from './capabilities/subagents/options.ts';
export { type Subagents, subagents } from './capabilities/subagents/subagents.ts';
export type { ToolRules } from './capabilities/tool-rules.ts';
export { scopeOf } from './capabilities/tool-scope.ts';
export { type ToolsetOptions, toolset } from './capabilities/toolset/toolset.ts';
export { type Capabilities, capabilities } from './capabilities.ts';
export { CapstanError, type CapstanErrorCode } from './errors.ts';
export type { FileProblem } from './files/definition-files.ts';
export type { InstructionPart, Instructions } from './instructions/part.ts';
export { type ReportAttributes, reportAttributes } from './report/attributes.ts';
export type { Cause, Reason, Report, Usage } from './report/report.ts';
export type { Inspection } from './request/inspect.ts';
export type { CacheOptions, CapabilitiesOptions } from './request/options.ts';
export type { Route, RouteOverrides } from './routes/route.ts';
export { type InMemoryStoreOptions, inMemoryStore } from './stores/in-memory.ts';
export { sqliteStore } from './stores/sqlite/index.ts';
export type { Row, RowChange, Shelf, ShelfFilter, ShelfRead, Store } from './stores/store.ts';
export type { Variables } from './util/expand-variables.ts';
export { estimateTokens } from './util/tokens.ts';
