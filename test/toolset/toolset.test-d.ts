import { type InferToolInput, tool } from 'ai';
import { type Capability, toolset } from 'capstan';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

type ToolsOf<OF> = OF extends Capability<unknown, infer TOOLS> ? TOOLS : never;

const find = tool({ inputSchema: z.object({ name: z.string() }), execute: () => 1 });
const plain = toolset({ id: 'crm', tools: { find } });
const named = toolset({ id: 'crm', prefix: 'crm', tools: async () => ({ find }) });

expectTypeOf<keyof ToolsOf<typeof plain>>().toEqualTypeOf<'find'>();
expectTypeOf<InferToolInput<ToolsOf<typeof named>['crm_find']>>().toEqualTypeOf<{ name: string }>();
