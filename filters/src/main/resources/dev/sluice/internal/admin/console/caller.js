// The card of one tenant or address, and the counters and blocks that it is made of.
import { inPageWords, withoutHint } from './api.js';
import { h } from './dom.js';
import { amount, bar, button, cause, change, dayChart, duration, error, link, list, plural, quiet, rows, usedOf, when, whom } from './parts.js';

// A value that may be a secret or a person's name comes as a digest. It is shown only if the operator has typed it.
function whose({ owner, team, key, subject, typed }) {
  const parts = [...(subject ?? '').matchAll(/(\w+)(?::([^=]+))?=(.*?)(?= \w+(?::[^= ]+)?=|$)/g)].map(([, kind, name = kind, value]) =>
    ({ ip: `address ${value}`, model: `model ${value}`, path: `${name} ${value}` })[kind] ?? (typed ? `${name} ${typed.replace(`${name}=`, '')}` : `one ${name}`));
  return [owner && `tenant ${owner}`, team && `team ${team}`, key && `key ${key}`, ...parts].filter(Boolean).join(', ') || 'all callers together';
}

function stateOf({ figures, capacity, unit, shadow, note, period }) {
  if (!figures || note === 'needs credit') return note && inPageWords(note);
  if (figures.waitSeconds > 0) return `${shadow ? 'would refuse' : 'refuses'} for ${duration(figures.waitSeconds)}`;
  return capacity !== null && (figures.remaining > 0 || !figures.overage) && `${amount(figures.remaining, unit)}${period === 'lifetime' ? ' of credit' : ''} left`;
}

// Its buttons name the counter by its id, so they act on the very one that is shown. One row of refusals
// may stand for several users, though, so there the operator has to say which.
export function counter(view, detail) {
  const { figures, capacity, tenant, plan, team, key, limit } = view;
  const refuses = figures?.waitSeconds > 0;
  const state = view.blockedBy ? 'blocked' : stateOf(view);
  const verb = /(body|user)\b/.test(view.by) && !view.period ? 'Unlock' : 'Reset';
  const shown = { verb, limit, whose: whose(view), period: view.period };
  return h('li', {},
    h('div', {},
      h('strong', {}, limit), state && h('span', { class: refuses || view.blockedBy ? 'refusing' : null }, ` · ${state}`),
      figures && h('div', {}, usedOf(view)),
      quiet(view.rule, view.counter && `for ${shown.whose}`, view.shadow && 'shadow', view.soft && 'soft', detail),
      quiet(`from ${view.origin}`, view.overriddenUntil && `until ${when(view.overriddenUntil)}`)),
    h('div', { class: 'buttons' },
      figures && capacity !== null && (verb === 'Unlock' && view.refusedFrom
        ? change('unlock', { limit, tenant, plan, key, from: view.refusedFrom }, verb, `${verb} ${limit}`)
        : change('reset', { shown, counter: view.counter, tenant, plan, team, key }, verb, `${verb} ${limit}`)),
      view.owner && capacity !== null && change('override', { counter: view.counter, tenant, plan, team, key, limit }, 'Override', `Override ${limit}`)),
    figures && capacity !== null && bar(capacity - figures.remaining, capacity, view.shadow ? 'shadow' : refuses ? 'bad' : null, `${limit}: ${usedOf(view)}`));
}

export function intervention(one) {
  const { target, numbers, until, operator, reason, isLifted } = one;
  const name = [whom(target), target.limit].filter(Boolean).join(', ');
  return h('li', {},
    h('div', {}, h('strong', {}, name), isLifted ? ' · lifted' : numbers ? ` · ${numbers.rule}` : h('span', { class: 'refusing' }, ' · blocked'),
      quiet(`until ${when(until)}`, operator, reason)),
    !isLifted && change('lift', { id: one.id }, 'Lift', `Lift for ${name}`));
}

function refusal({ limit, count, addresses, example, view }) {
  const detail = `refused ${plural(count, 'time')}, lately from ${addresses.join(', ')}`;
  return view ? counter({ ...view, subject: example.subject, refusedFrom: addresses.at(-1) }, detail) : h('li', {}, h('div', {}, h('strong', {}, cause(limit)), quiet(detail)));
}

const ifCut = (all, kept) => all.some(({ limit }) => all.filter(row => row.limit === limit).length >= kept)
  && `Each replica keeps only the latest ${kept} counters of a limit.`;

// A request from a blocked address is refused before its token is verified or its key is looked up, so it may be any tenant's.
const ofUnknownCallers = blocked => blocked.length > 0 && [
  h('h3', {}, 'Blocks that may have refused it'),
  list('unknown', blocked, ({ range = 'A block that has ended', count, addresses }) => h('li', {}, h('div', {}, h('strong', {}, range),
    quiet(`refused ${plural(count, 'request')} of unknown callers, lately from ${addresses.join(', ')}`)))),
];

const withItsReset = view => counter(view, view.figures?.resetSeconds > 0 && `all back in ${duration(view.figures.resetSeconds)}`);

// Each team and key with its own counters. A key's counter is listed under the key, and not under its team too.
function members(tenant, named, counters) {
  const all = new Map([...named, ...counters.filter(({ team, key }) => team || key)].map(({ team, key }) => [key ? `key ${key}` : `team ${team}`, { team, key }]));
  return all.size > 0 && [h('h3', {}, 'Teams and keys'), list('members', [...all].sort(), ([name, { team, key }]) => h('li', {},
    h('div', {}, h('strong', {}, name), key && team && h('span', { class: 'quiet' }, ` in team ${team}`)),
    change('block', key ? { tenant, key } : { tenant, team }, 'Block', `Block ${name}`),
    rows(counters.filter(view => (key ? view.key === key : !view.key && view.team === team)).map(withItsReset))))];
}

// The days of one of the tenant's meters or monthly limits, with a choice of the others.
function history({ days, first, last, chosen }) {
  const names = [...new Set(days.map(({ limit }) => limit))];
  const own = days.filter(({ limit }) => limit === (names.includes(chosen) ? chosen : names[0]));
  const byDay = {};
  for (const { day, used } of own) byDay[day] = (byDay[day] ?? 0) + used;
  return own.length > 0 && [
    h('h3', {}, `The last 30 days of ${own[0].limit}`),
    dayChart(byDay, first, [last, ...Object.keys(byDay)].sort().at(-1), own[0].unit),
    h('div', { class: 'fields' }, names.filter(name => name !== own[0].limit).map(name => button('go', { days: name }, `Days of ${name}`, null, 'link more'))),
  ];
}

// Blocking is offered even if the counters could not be read.
export function party(chosen, { blocks, refusals, keptOfALimit, counters, members: named = [], unknown, recent, failure }) {
  const others = counters.filter(view => !refusals.some(({ example }) => example.counter === view.counter));
  const shared = others.filter(({ team, key }) => !chosen.tenant || !(team || key));
  return [
    h('div', { class: 'heading' },
      h('p', {}, h('strong', {}, whom(chosen)), chosen.tenant && counters[0] && h('span', { class: 'quiet' }, ` on plan ${counters[0].plan}`)),
      change('block', chosen, chosen.tenant ? 'Block tenant' : 'Block address')),
    blocks.length > 0 && h('div', { class: 'verdict bad' }, rows(blocks.map(intervention))),
    refusals.length > 0 && [h('h3', {}, 'Refused in the last five minutes by'), list('refusals', refusals, refusal, null, ifCut(refusals, keptOfALimit))],
    failure && error({ message: withoutHint(failure.message) }),
    refusals.length > 0 && shared.length > 0 && h('h3', {}, 'Its other limits'),
    rows(shared.map(withItsReset), !failure && refusals.length + others.length === 0 && 'No limit has a counter for it.'),
    chosen.tenant && ofUnknownCallers(unknown),
    recent && history(recent),
    chosen.tenant && members(chosen.tenant, named, others),
  ];
}

export const tenants = (text, matches, isCut, storeFails) => list('matches', matches, ({ tenant, plan }) => h('li', {}, link({ tenant }), quiet(`plan ${plan}`)),
  storeFails ? inPageWords(`No tenant with a file has “${text}” in its name. The store does not answer about the others.`) : `No tenant has “${text}” in its name.`,
  isCut && 'More tenants match. Type more of the name.');

export const range = (ip, addresses) => [
  h('div', { class: 'heading' }, h('strong', {}, ip), change('block', { ip }, 'Block range')),
  list('addresses', addresses, address => h('li', {}, link({ ip: address })), 'None of the busiest or most refused callers is in this range.'),
];

export const explanation = ({ route, tenant, plan, address, limits: views, status, verdict }, typed) => [
  h('p', { class: status === 200 ? 'verdict' : 'verdict bad' }, verdict),
  h('h3', {}, [tenant ?? 'no tenant', `plan ${plan}`, address, `route ${route}`].filter(Boolean).join(' · ')),
  rows(views.map(view => counter({ ...view, typed })), 'No limit matches.'),
];
