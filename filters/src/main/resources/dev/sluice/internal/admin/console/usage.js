// The view of all tenants' usage in a month.
import { h } from './dom.js';
import { bar, dayChart, inUnit, link, list, percent, plural, quiet, usedOf } from './parts.js';

const option = (value, text, isChosen) => h('option', { value, selected: isChosen ? '' : null }, text);
const monthName = period => new Date(`${period}-01`).toLocaleDateString([], { month: 'long', year: 'numeric', timeZone: 'UTC' });
const lastDayOf = period => new Date(Date.UTC(...period.split('-'), 0)).toISOString().slice(0, 10);

export const periods = ({ periods: all, period }) => all.map(one => option(one, monthName(one), one === period));

export const limits = ({ limits: all, limit }) => all.map(({ name, credit, unit }) =>
  option(`${name} ${credit} ${unit}`, `${name} (${credit ? 'credit, ' : ''}${unit})`, name === limit.name && credit === limit.credit && unit === limit.unit));

export function total({ limit, period, used, tenants, days, dataLost }) {
  if (!limit) return quiet('The policy has no meter, monthly quota or credit. Add one to see who uses what.');
  const dates = [`${period}-01`, lastDayOf(period), ...Object.keys(days ?? {})].sort();
  return [
    dataLost && h('p', { class: 'verdict bad' }, dataLost),
    h('p', {}, h('strong', { class: 'total' }, inUnit(used, limit.unit)),
      ` used by ${plural(tenants, 'tenant')} ${limit.credit ? 'since their credit was first granted' : `in ${monthName(period)}`}`),
    days ? dayChart(days, dates[0], dates.at(-1), limit.unit) : quiet('The days of this month are no longer kept.'),
    !limit.credit && quiet('A tenant with its own billing day counts under the month in which its period starts.'),
  ];
}

const ifCut = (shown, all) => shown.length < all && `These are the first ${shown.length}. The CSV file has every tenant.`;

export const largest = ({ limit, used: all, tenants, largest: totals }) => limit && list('largest', totals, ({ tenant, plan, used }) =>
  h('li', {},
    h('div', {}, link({ tenant }), quiet(`plan ${plan}`)),
    h('span', { class: 'number' }, inUnit(used, limit.unit), h('span', { class: 'quiet' }, ` · ${percent(used, all)}`)),
    bar(used, totals[0].used, null, `Used by ${tenant}`)), 'Nobody has used any.', ifCut(totals, tenants));

export const nearest = ({ limit, quotas, nearest: views }) => limit && list('nearest', views, view => {
  const { tenant, team, key, capacity, figures: { used } } = view;
  return h('li', {},
    h('div', {}, link({ tenant }), quiet(team && `team ${team}`, key && `key ${key}`, usedOf(view))),
    h('span', { class: used >= capacity ? 'number refusing' : 'number' }, percent(used, capacity)),
    bar(used, capacity, used >= capacity ? 'bad' : null, `${tenant}: ${usedOf(view)}`));
}, 'Nobody has used any of a quota. A meter has none.', ifCut(views, quotas));
