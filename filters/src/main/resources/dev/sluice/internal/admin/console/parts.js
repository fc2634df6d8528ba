// The words and the small parts that all views are made of.
import { h } from './dom.js';

const FIRST_ROWS = 6;
const MORE_ROWS = 50;

export const number = count => count.toLocaleString();
export const percent = (part, whole) => (whole ? part / whole : 0).toLocaleString([], { style: 'percent', maximumSignificantDigits: part > whole ? 3 : 2 });
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
export const when = time => new Date(time).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' });
export const whom = ({ tenant, team, key, ip }) => [tenant, team && `team ${team}`, key && `key ${key}`, ip].filter(Boolean).join(', ');

export function duration(seconds) {
  const [size, unit] = [[86400, 'd'], [3600, 'h'], [60, 'min'], [1, 's']].find(([size]) => seconds >= 2 * size) ?? [1, 's'];
  return `${Math.round(seconds / size)} ${unit}`;
}

// Requests go without their unit. A KB is 1,024 bytes, as in a policy.
export function amount(count, unit) {
  if (/^[A-Z]{3}$/.test(unit)) return `${count.toLocaleString([], { minimumFractionDigits: 2, maximumFractionDigits: 6 })} ${unit}`;
  const power = unit.endsWith('bytes') ? Math.min(4, Math.floor(Math.log2(count) / 10)) : 0;
  if (power > 0) return `${(count / 1024 ** power).toLocaleString([], { maximumFractionDigits: 1 })} ${'KMGT'[power - 1]}B`;
  return unit === 'requests' ? number(count) : `${number(count)} ${unit}`;
}

export const inUnit = (count, unit) => (unit === 'requests' ? plural(count, 'request') : amount(count, unit));

// Such as "7.50 USD of 5.00 USD used · 2.50 USD over".
export const usedOf = ({ figures: { used, overage }, capacity, unit }) => (capacity === null
  ? `${inUnit(used, unit)} this month`
  : `${amount(used, unit)} of ${inUnit(capacity, unit)} used${overage > 0 ? ` · ${amount(overage, unit)} over` : ''}`);

// What is listed in place of a limit, for a request that no limit refused.
const CAUSES = { '(401)': 'no valid key (401)', '(blocked)': 'blocked', '(shed)': 'shed', '(unavailable)': 'could not be checked (503)' };
export const cause = limit => CAUSES[limit] ?? limit.replace(/^\((\d+)\)$/, 'bad request ($1)');

export const error = failure => h('p', { class: 'error' }, failure.message);
export const quiet = (...parts) => h('div', { class: 'quiet' }, parts.filter(Boolean).join(' · '));
export const bar = (value, max, kind, label) => h('progress', { value, max: max || 1, class: kind, 'aria-label': label });

// The values go to the action as they are.
export const button = (action, values, text, label, kind) =>
  h('button', { 'data-action': action, 'data-values': JSON.stringify(values), 'aria-label': label, class: kind }, text);

// A button that changes something. A token that can only read is shown none.
export const change = (action, values, text, label) => button(action, values, text, label, 'change');

export const link = party => button('select', party, party.tenant ?? party.ip, null, 'link');
export const rows = (items, whenEmpty) => (items.length ? h('ul', { class: 'rows' }, items) : whenEmpty && quiet(whenEmpty));

// How many rows each list shows, by its name.
const lengths = new Map();
export const lengthOf = name => lengths.get(name) ?? FIRST_ROWS;
export const lengthen = name => lengths.set(name, lengthOf(name) + MORE_ROWS);

// The first rows of a list, and a way to the rest. If the gateway has cut the list, the note says so at its end.
export const list = (name, items, row, whenEmpty, ifCut) => [
  rows(items.slice(0, lengthOf(name)).map(row), whenEmpty),
  items.length > lengthOf(name)
    ? button('more', { name }, `Show more (${number(items.length - lengthOf(name))}${ifCut ? ' or more' : ''})`, null, 'link more')
    : ifCut && quiet(ifCut),
];

// A bar for each day from the first to the last. Days are written as 2027-01-31.
export function dayChart(byDay, first, last, unit) {
  const days = [];
  for (let day = new Date(first); day <= new Date(last); day = new Date(+day + 86_400_000)) days.push(day.toISOString().slice(0, 10));
  const most = Math.max(0, ...days.map(day => byDay[day] ?? 0));
  const named = day => new Date(day).toLocaleDateString([], { month: 'short', day: 'numeric', timeZone: 'UTC' });
  const caption = most ? `Each day, at most ${inUnit(most, unit)}` : 'Nothing was used on these days.';
  return h('figure', { class: 'days' }, h('figcaption', { class: 'quiet' }, caption), most > 0 && [
    h('svg', { viewBox: `0 0 ${days.length} 100`, preserveAspectRatio: 'none', role: 'img', 'aria-label': caption }, days.map((day, x) => {
      const height = Math.ceil(100 * (byDay[day] ?? 0) / most);
      return height > 0 && h('rect', { x: x + 0.1, y: 100 - height, width: 0.8, height }, h('title', {}, `${named(day)}: ${inUnit(byDay[day], unit)}`));
    })),
    h('div', { class: 'heading quiet' }, h('span', {}, named(first)), h('span', {}, named(last))),
  ]);
}
