/** Draws the chart in the browser. Users' text reaches the document only through `textContent`. */
export const SCRIPT = `
const byId = (id) => document.getElementById(id);
const { texts, sessions, rows } = JSON.parse(byId('data').textContent);
const [plot, chart, tip, picker, reset] = ['plot', 'chart', 'tip', 'session', 'reset'].map(byId);
const SERIES = ['read', 'written', 'uncached'];
const [TOP, HEIGHT, AXIS, LANE, MAX_LANES, MIN_COLUMN] = [16, 230, 30, 22, 16, 4];
const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 }).format;
const brief = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 }).format;
const sum = (list, of) => list.reduce((total, item) => total + of(item), 0);

const all = rows.map(([at, session, model, read, written, uncached, missed, cause, owner]) => (
  { at, session, model, read, written, uncached, missed, cause, owner }
));
let chosen = all;
let [from, to] = [0, all.length];
let columns = [];
let left, step, cursor, pointed, dragFrom;

function add(parent, name, attributes, text) {
  const element = document.createElementNS(parent.namespaceURI, name);
  for (const key in attributes) element.setAttribute(key, attributes[key]);
  if (text !== undefined) element.textContent = text;
  return parent.appendChild(element);
}

function roundStep(span, steps) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(1, span / steps)));
  return unit * [1, 2, 5, 10].find((times) => times * unit * steps >= span);
}

function draw() {
  const width = plot.clientWidth;
  const misses = chosen.slice(from, to).filter((request) => request.missed !== undefined);
  const lanes = [...Map.groupBy(misses, (miss) => miss.cause)]
    .sort(([, a], [, b]) => sum(b, (miss) => miss.missed) - sum(a, (miss) => miss.missed))
    .slice(0, MAX_LANES)
    .map(([cause]) => cause);
  left = Math.max(44, ...lanes.map((cause) => 14 + 6.6 * Math.min(texts[cause].length, 16)));

  // Requests share a column when there are more of them than the width has room for.
  const size = Math.max(1, Math.ceil(((to - from) * MIN_COLUMN) / Math.max(100, width - left)));
  columns = Array.from({ length: Math.ceil((to - from) / size) }, (_, at) => {
    const start = from + at * size;
    const requests = chosen.slice(start, Math.min(to, start + size));
    const means = SERIES.map((name) => sum(requests, (request) => request[name]) / requests.length);
    const missed = requests.filter((request) => request.missed !== undefined);
    return { start, requests, means, total: sum(means, Number), misses: missed };
  });
  step = Math.min(110, (width - left) / Math.max(1, columns.length));
  const gap = step < 8 ? 0.6 : step * 0.22;
  const highest = Math.max(1, ...columns.map((column) => column.total));
  const tick = roundStep(highest, 5);
  const ceiling = Math.ceil(highest / tick) * tick;
  const y = (tokens) => TOP + HEIGHT * (1 - tokens / ceiling);
  const middle = (at) => left + (at + 0.5) * step;
  const laneY = (lane) => TOP + HEIGHT + AXIS + (lane + 0.5) * LANE;

  const height = laneY(lanes.length - 0.5);
  chart.replaceChildren();
  chart.setAttribute('viewBox', [0, 0, width, height].join(' '));
  cursor = add(chart, 'rect', { class: 'cursor', y: 0, height, width: 0, rx: 3 });
  const rule = (at, label, kind) => {
    add(chart, 'line', { x1: left, x2: width, y1: at, y2: at, class: kind });
    add(chart, 'text', { x: left - 8, y: at + 4, 'text-anchor': 'end', class: kind }, label);
  };
  for (let tokens = 0; tokens <= ceiling; tokens += tick) rule(y(tokens), brief(tokens), 'grid');
  for (const [lane, cause] of lanes.entries()) rule(laneY(lane), texts[cause], 'lane');

  const every = roundStep(to - from, Math.max(2, (step * columns.length) / 60));
  for (let number = Math.ceil((from + 1) / every) * every; number <= to; number += every) {
    const x = left + ((number - from - 0.5) / size) * step;
    const anchor = x > width - 20 ? 'end' : 'middle';
    add(chart, 'text', { x, y: TOP + HEIGHT + 18, 'text-anchor': anchor }, whole(number));
  }

  for (const [level, name] of SERIES.entries()) {
    const bars = columns.map(({ means }, at) => {
      const base = sum(means.slice(0, level), Number);
      return ['M', left + at * step + gap / 2, y(base), 'V', y(base + means[level]), 'h', step - gap, 'V', y(base), 'z'];
    });
    add(chart, 'path', { class: name, d: bars.flat().join(' ') });
  }

  const radius = Math.min(5, Math.max(2.2, step / 2));
  for (const [at, column] of columns.entries()) {
    if (column.misses.length > 0 && size === 1) {
      const point = ['M', middle(at), y(column.total) - 3, 'l', -radius, -1.6 * radius, 'h', 2 * radius, 'z'];
      add(chart, 'path', { class: 'miss', d: point.join(' ') });
    }
    for (const [cause, { length }] of Map.groupBy(column.misses, (miss) => miss.cause)) {
      const place = { cx: middle(at), cy: laneY(lanes.indexOf(cause)), r: radius };
      if (lanes.includes(cause)) add(chart, 'circle', { class: 'miss', ...place, 'data-cause': texts[cause], 'data-count': length });
    }
  }

  byId('scale').textContent = size > 1 ? 'Each column is the mean of ' + whole(size) + ' requests. Click or drag to zoom in.' : '';
  reset.hidden = to - from === chosen.length;
  point(undefined);
}

function point(at) {
  pointed = at;
  const column = columns[at];
  tip.hidden = !column;
  const start = Math.min(at, dragFrom ?? at);
  cursor.setAttribute('width', column ? (Math.max(at, dragFrom ?? at) - start + 1) * step : 0);
  if (!column) return;
  cursor.setAttribute('x', left + start * step);

  const { requests, means, misses } = column;
  const [first] = requests;
  const isOne = requests.length === 1;
  const last = isOne ? '' : ' to ' + whole(column.start + requests.length) + ', mean';
  const line = (kind, label, value) => {
    const row = add(tip, 'p', { class: kind });
    add(row, 'span', {}, label);
    add(row, 'b', {}, whole(value));
  };
  tip.replaceChildren();
  add(tip, 'strong', {}, (isOne ? 'Request ' : 'Requests ') + whole(column.start + 1) + last);
  add(tip, 'small', {}, new Date(first.at).toISOString().slice(0, 19).replace('T', ' ') + ' UTC');
  for (const text of isOne ? [first.session, first.model] : []) add(tip, 'small', {}, texts[text]);
  for (const [level, name] of SERIES.entries()) line(name, name[0].toUpperCase() + name.slice(1), means[level]);
  const labelOf = (miss) => texts[miss.cause] + (isOne ? ': ' + texts[miss.owner] : '');
  for (const [label, group] of Map.groupBy(misses, labelOf)) {
    line('miss', label + (isOne ? '' : ' × ' + group.length), sum(group, (miss) => miss.missed));
  }
  const x = left + at * step;
  const beside = x > plot.clientWidth / 2 ? x - tip.offsetWidth - 8 : x + step + 8;
  tip.style.left = Math.max(0, Math.min(beside, plot.clientWidth - tip.offsetWidth)) + 'px';
}

function show(start, end) {
  [from, to] = [Math.max(0, start), Math.min(chosen.length, end)];
  draw();
}

function zoom(a, b) {
  const around = a === b ? 10 : 0;
  const first = columns[Math.max(0, Math.min(a, b) - around)];
  const last = columns[Math.min(columns.length - 1, Math.max(a, b) + around)];
  if (first && (a !== b || columns[0].requests.length > 1)) show(first.start, last.start + last.requests.length);
}

function columnAt({ clientX }) {
  const at = Math.floor((clientX - plot.getBoundingClientRect().left - left) / step);
  return Math.max(0, Math.min(columns.length - 1, at));
}

plot.onpointermove = (event) => point(columnAt(event));
plot.onpointerleave = plot.onblur = plot.onpointercancel = () => point((dragFrom = undefined));
plot.onpointerdown = (event) => {
  if (event.button !== 0) return;
  plot.setPointerCapture(event.pointerId);
  point((dragFrom = columnAt(event)));
};
plot.onpointerup = (event) => {
  const start = dragFrom;
  dragFrom = undefined;
  if (start !== undefined) zoom(start, columnAt(event));
};
plot.onkeydown = ({ key }) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (move) point(Math.max(0, Math.min(columns.length - 1, (pointed ?? -1) + move)));
  if (key === 'Enter' && pointed !== undefined) zoom(pointed, pointed);
  if (key === 'Escape') reset.click();
};
reset.onclick = () => show(0, chosen.length);

picker.append(new Option('All sessions', ''), ...sessions.map((session) => new Option(texts[session], session)));
picker.hidden = sessions.length < 2;
picker.onchange = () => {
  chosen = picker.value === '' ? all : all.filter((request) => request.session === Number(picker.value));
  show(0, chosen.length);
};
addEventListener('resize', draw);
draw();
// The chart's own height may have brought a scroll bar.
if (chart.viewBox.baseVal.width !== plot.clientWidth) draw();
`;
