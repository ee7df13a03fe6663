import { markdown } from '../markdown.ts';
import type { Rules } from './plan.ts';
import { capstanCost, completed, type Row, tableOf, thousands, workloadsOf } from './results.ts';
import { judge } from './targets.ts';

const TITLES: Record<Exclude<Rules, 'llama'>, string> = {
  anthropic: "Anthropic's rules",
  calm: 'calm',
  binding: 'a model that binds reasoning',
  openai: "OpenAI's rules",
  implicit: 'an implicit prefix cache',
};

function costs(table: Row[]): string {
  const ours = capstanCost(table);
  const body = table.map((row) => {
    const { cost, context, summaries, refusals, stoppedAt } = row.outcome;
    if (!completed(row)) return [row.setup.name, `stops in turn ${stoppedAt}`, '', '', `${refusals}`, ''];
    const ratio = ours === undefined || row.setup.group === 'capstan' ? '' : (ours / cost).toFixed(2);
    return [row.setup.name, thousands(cost), thousands(context, 1), `${summaries}`, `${refusals}`, ratio];
  });
  return markdown(['Set-up', 'Cost', 'Mean context', 'Summaries', 'Refusals', 'Capstan ÷ this'], body);
}

function spending(table: Row[]): string {
  const body = table
    .filter((row) => row.setup.group !== 'stretched' && completed(row))
    .map(({ setup, outcome: { spent } }) => [
      setup.name,
      ...[spent.reads, spent.writes, spent.uncached, spent.summaries, spent.searches].map((cost) => thousands(cost)),
    ]);
  return markdown(['Set-up', 'Reads', 'Writes', 'Uncached', 'Summaries', 'Tool searches'], body);
}

function served(rows: readonly Row[]): string {
  const counted = rows.flatMap(({ setup, outcome, served }) => (served ? { ...setup, ...outcome, ...served } : []));
  const [first] = counted;
  if (!first) return '';
  const body = counted.map(({ name, group, steps, input, cached }) => [
    name,
    ...[steps, input, cached, input - cached].map((count) => count.toLocaleString('en')),
    group === 'capstan' || first.group !== 'capstan'
      ? ''
      : ((first.input - first.cached) / (input - cached)).toFixed(2),
  ]);
  return markdown(['Set-up', 'Requests', 'Prompt tokens', 'From cache', 'Evaluated', 'Capstan ÷ this'], body);
}

/** Markdown by the name of its marker in the docs. A section with no rows is empty. */
export function sectionsOf(rows: readonly Row[]): Record<string, string> {
  const each = (rules: keyof typeof TITLES, render = costs, title = TITLES[rules]) =>
    workloadsOf(rows)
      .flatMap((workload) => {
        const table = tableOf(rows, workload, rules);
        return table.length > 0 ? `**${workload.name}, ${title}**\n\n${render(table)}` : [];
      })
      .join('\n\n');
  const verdicts = judge(rows).map(({ run, target, measured, met }) => [
    run,
    target,
    measured,
    met ? 'met' : '**missed**',
  ]);
  return {
    anthropic: each('anthropic'),
    spending: each('anthropic', spending, 'where the cost goes'),
    calm: each('calm'),
    binding: each('binding'),
    openai: each('openai'),
    implicit: each('implicit'),
    llama: served(rows),
    wins: wins(rows),
    targets: verdicts.length > 0 ? markdown(['Run', 'Target', 'On AI SDK, Mastra', 'Result'], verdicts, 4) : '',
  };
}

function wins(rows: readonly Row[]): string {
  const body = workloadsOf(rows).flatMap((workload) =>
    Object.entries(TITLES).flatMap(([rules, title]) => {
      const table = tableOf(rows, workload, rules as Rules);
      const ours = capstanCost(table);
      const [best] = table
        .filter((row) => !['capstan', 'limit'].includes(row.setup.group) && completed(row))
        .sort((a, b) => a.outcome.cost - b.outcome.cost);
      if (!best || ours === undefined) return [];
      const winner = best.outcome.cost < ours ? '**the peer**' : 'Capstan';
      return [[`${workload.name}, ${title}`, best.setup.name, winner, (ours / best.outcome.cost).toFixed(2)]];
    }),
  );
  return body.length > 0 ? markdown(['Run', 'Cheapest peer', 'Cheaper', 'Capstan ÷ peer'], body, 3) : '';
}
