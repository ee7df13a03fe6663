import { completed, type Row, tableOf, thousands, workloadsOf } from './results.ts';
import type { Group } from './setups.ts';

const WIDTH = 860;
const LABELS = 290;
const BARS = 400;
const LINE = 23;
const MARGIN = 20;

const LEGEND: Record<Group, string> = {
  capstan: 'Capstan',
  documented: 'As documented',
  tuned: 'Tuned',
  stretched: 'Best variant',
  limit: 'The limit',
};

// It paints its own background, since the page around it may not follow the reader's colour scheme.
const STYLE = `
text { font: 13px system-ui, -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: #1f2328 }
.title { font-size: 15px } .title, .ours { font-weight: 600 } .note { fill: #59636e } .page { fill: #fff }
.capstan { fill: #0969da } .documented { fill: #59636e } .tuned { fill: #929ba5 } .stretched { fill: #c5ccd3 }
.limit { fill: none; stroke: #59636e; stroke-dasharray: 3 2 }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc } .note { fill: #9198a1 } .page { fill: #0d1117 }
  .capstan { fill: #4493f8 } .documented { fill: #b7bdc8 } .tuned { fill: #7a828e } .stretched { fill: #464e59 }
  .limit { stroke: #9198a1 }
}`;

const asXml = (words: string) => words.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
const text = (x: number, y: number, words: string, style = '', anchor = 'start') =>
  `<text x="${x}" y="${y}" class="${style}" text-anchor="${anchor}">${asXml(words)}</text>`;
const bar = (x: number, y: number, width: number, group: string) =>
  `<rect x="${x}" y="${y - 12}" width="${width}" height="15" rx="2" class="${group}"/>`;

/** Cost under Anthropic's rules, cheapest first. Of the stretched peers, only each framework's best. */
export function chartOf(rows: readonly Row[]): string {
  const title = 'Billed input, in uncached tokens (emulated Anthropic billing; lower is better)';
  const shapes = [text(MARGIN, 30, title, 'title')];
  Object.entries(LEGEND).forEach(([group, name], index) => {
    const x = MARGIN + 140 * index;
    shapes.push(bar(x, 58, 15, group), text(x + 21, 58, name));
  });
  let y = 58;
  for (const workload of workloadsOf(rows)) {
    const table = tableOf(rows, workload, 'anthropic')
      .filter(completed)
      .sort((a, b) => a.outcome.cost - b.outcome.cost);
    const isBest = ({ setup }: Row) =>
      setup === table.find((row) => row.setup.group === 'stretched' && row.setup.framework === setup.framework)?.setup;
    const shown = table.filter((row) => row.setup.group !== 'stretched' || isBest(row));
    const most = Math.max(...shown.map(({ outcome }) => outcome.cost));
    y += 40;
    shapes.push(text(MARGIN, y, workload.name, 'title'), text(WIDTH - MARGIN, y, 'mean context', 'note', 'end'));
    for (const { setup, outcome } of shown) {
      y += LINE;
      const width = Math.round((BARS * outcome.cost) / most);
      const style = setup.group === 'capstan' ? 'ours' : '';
      shapes.push(
        text(MARGIN + LABELS - 10, y, setup.name, style, 'end'),
        bar(MARGIN + LABELS, y, width, setup.group),
        text(MARGIN + LABELS + width + 6, y, thousands(outcome.cost), style),
        text(WIDTH - MARGIN, y, thousands(outcome.context, 1), 'note', 'end'),
      );
    }
  }
  const height = y + MARGIN;
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img">
<title>${title}</title>
<style>${STYLE}
</style>
<rect width="100%" height="100%" rx="6" class="page"/>
${shapes.join('\n')}
</svg>
`;
}
