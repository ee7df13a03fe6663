/** Padded, so that it reads in a terminal too. Columns after the first `textColumns` are set to the right. */
export function markdown(head: string[], body: string[][], textColumns = 1): string {
  const widths = head.map((title, column) =>
    Math.max(title.length, ...body.map((cells) => cells[column]?.length ?? 0)),
  );
  const line = (cells: string[]) =>
    `| ${widths.map((width, at) => (cells[at] ?? '')[at < textColumns ? 'padEnd' : 'padStart'](width)).join(' | ')} |`;
  const rule = widths.map((width, at) => '-'.repeat(width - 1) + (at < textColumns ? '-' : ':'));
  return [head, rule, ...body].map(line).join('\n');
}

/** Replaces what stands between `<!-- bench:name -->` and `<!-- /bench:name -->`. An empty section leaves it. */
export function fillMarkers(page: string, sections: Record<string, string>): string {
  return Object.entries(sections).reduce((text, [name, content]) => {
    const [open, close] = [`<!-- bench:${name} -->`, `<!-- /bench:${name} -->`];
    const [start, end] = [text.indexOf(open), text.indexOf(close)];
    if (start < 0 || end < start) throw new Error(`The page needs ${open} and then ${close}.`);
    return content ? `${text.slice(0, start)}${open}\n${content}\n${text.slice(end)}` : text;
  }, page);
}
