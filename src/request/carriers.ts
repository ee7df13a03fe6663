import type { Baseline } from '../ledger/records.ts';
import type { Route } from '../routes/route.ts';

export function reminderCarrier(route: Route): 'turn-scoped' | 'kept' | 'one-off' {
  if (route.turnScoped) return 'turn-scoped';
  return route.bindsReasoning || route.wholeRequestsOnly ? 'kept' : 'one-off';
}

/** The route, corrected by what the provider has refused. */
export function learnedRoute(route: Route, learned: Baseline['learned'][string] | undefined): Route {
  if (!learned) return route;
  const corrected: Route = { ...route, ...learned };
  return corrected.systemUpdates ? corrected : { ...corrected, turnScoped: false, toolChanges: false, effort: false };
}
