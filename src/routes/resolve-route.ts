import { anthropic } from './anthropic.ts';
import { claude } from './claude-models.ts';
import { overridesFor } from './overrides.ts';
import type { ModelIdentity, Route, RouteOverrides } from './route.ts';
import { unknownModel } from './unknown-model.ts';

export { routeOverridesSchema } from './overrides.ts';

function builtIn(model: ModelIdentity): Route {
  const asClaude = claude(model.modelId);
  return asClaude && /anthropic|\.messages$/.test(model.provider) ? anthropic(asClaude, model) : unknownModel;
}

export function resolveRoute(model: ModelIdentity, overrides: RouteOverrides = {}): Route {
  const route = { ...builtIn(model), ...overridesFor(model, overrides) };
  // These three travel in system messages.
  return route.systemUpdates ? route : { ...route, turnScoped: false, toolChanges: false, effort: false };
}
