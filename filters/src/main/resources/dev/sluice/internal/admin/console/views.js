// What each part of the page shows, from the admin API's answers.
import { inPageWords } from './api.js';
import { h } from './dom.js';

const MAX_ROWS = 6;
const number = count => count.toLocaleString();
const amount = (count, unit) => /^[A-Z]{3}$/.test(unit)
  ? `${count.toLocaleString([], { minimumFractionDigits: 2, maximumFractionDigits: 6 })} ${unit}`
  : `${number(count)}${unit.endsWith('tokens') ? ' tokens' : ''}`;
const percent = (part, whole) => (whole ? part / whole : 0).toLocaleString([], { style: 'percent', maximumSignificantDigits: 2 });
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
const when = time => new Date(time).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' });
const quiet = (...parts) => h('div', { class: 'quiet' }, parts.filter(Boolean).join(' · '));
const rows = (items, whenEmpty) => (items.length ? h('ul', { class: 'rows' }, items) : whenEmpty && quiet(whenEmpty));
const bar = (value, max, kind, label) => h('progress', { value, max: max || 1, class: kind, 'aria-label': label });

// The values go to the command as they are.
const button = (action, values, text, label, kind) =>
  h('button', { 'data-action': action, 'data-values': JSON.stringify(values), 'aria-label': label, class: kind }, text);

function duration(seconds) {
  const [size, unit] = [[86400, 'd'], [3600, 'h'], [60, 'min'], [1, 's']].find(([size]) => seconds >= 2 * size) ?? [1, 's'];
  return `${Math.round(seconds / size)} ${unit}`;
}

const link = party => button('select', party, party.tenant ?? party.ip, null, 'link');

// What is listed in place of a limit, for a request that no limit refused.
const CAUSES = { '(401)': 'no valid key (401)', '(blocked)': 'blocked', '(shed)': 'shed', '(unavailable)': 'could not be checked (503)' };
const cause = limit => CAUSES[limit] ?? limit.replace(/^\((\d+)\)$/, 'bad request ($1)');

export const error = failure => h('p', { class: 'error' }, failure.message);
export const whom = ({ tenant, team, key, ip }) => [tenant, team && `team ${team}`, key && `key ${key}`, ip].filter(Boolean).join(', ');
export const about = ({ target, numbers }) => `the ${numbers ? `override of ${target.limit} for` : 'block of'} ${whom(target)}`;

// A value that may be a secret or a person's name comes as a digest. It is shown only if the operator has typed it.
function whose({ owner, team, key, subject, typed }) {
  const parts = [...(subject ?? '').matchAll(/(\w+)(?::([^=]+))?=(.*?)(?= \w+(?::[^= ]+)?=|$)/g)].map(([, kind, name = kind, value]) =>
    ({ ip: `address ${value}`, model: `model ${value}`, path: `${name} ${value}` })[kind] ?? (typed ? `${name} ${typed.replace(`${name}=`, '')}` : `one ${name}`));
  return [owner && `tenant ${owner}`, team && `team ${team}`, key && `key ${key}`, ...parts].filter(Boolean).join(', ') || 'all callers together';
}

export const toast = (message, undo) => [h('span', {}, message), undo && button('undo', undo, 'Undo')];

export function summary({ replicas, findings }) {
  const versions = new Set(replicas.map(replica => replica.policy?.version).filter(Boolean));
  return h('span', { class: findings.length ? 'dot bad' : 'dot' },
    [plural(replicas.length, 'replica'), `counting in ${replicas[0].store.store}`, versions.size && `policy ${[...versions].join(', ')}`]
      .filter(Boolean).join(' · '));
}

export function figures({ seconds }, lastSecond) {
  const sum = (some, kind) => some.reduce((total, second) => total + second[kind], 0);
  const recent = seconds.filter(({ time }) => time > lastSecond - 10 && time <= lastSecond);
  const rate = kind => (sum(recent, kind) / 10).toLocaleString([], { maximumFractionDigits: 1 });
  const figure = (name, kind, value) => h('div', {}, h('dt', { class: kind }, name), h('dd', {}, value));
  const [refused, shed] = [sum(seconds, 'refused'), sum(seconds, 'shed')];
  return [
    figure('Admitted/s', 'dot admitted', rate('admitted')),
    figure('Refused/s', 'dot bad', rate('refused')),
    shed > 0 && figure('Shed/s', 'dot shed', rate('shed')),
    figure('Refused', null, percent(refused, refused + shed + sum(seconds, 'admitted'))),
  ];
}

function withShadowsApart(all, row) {
  const of = shadow => all.filter(({ subject }) => subject.shadow === shadow).slice(0, MAX_ROWS).map(row);
  return [rows(of(false), 'Nobody was refused.'), of(true).length > 0 && [h('h3', {}, 'Shadow limits would have refused'), rows(of(true))]].flat();
}

export const callers = top => withShadowsApart(top.callers, ({ subject: { tenant, key, ip, limit }, count, example }) =>
  h('li', {},
    h('div', {}, link(tenant ? { tenant } : { ip }), quiet(cause(limit), example?.team && `team ${example.team}`, key && `key ${key}`, tenant && example && `from ${example.ip}`)),
    h('span', { class: 'number' }, number(count))));

export const users = top => rows(top.users.slice(0, MAX_ROWS).map(({ subject: { tenant, ip }, count }) => h('li', {},
  link(tenant ? { tenant } : { ip }),
  h('span', { class: 'number' }, number(count), h('span', { class: 'quiet' }, ` · ${percent(count, top.requests)} of requests`)))), 'Nobody was admitted.');

export function limits(top) {
  const most = Math.max(...top.limits.map(({ count }) => count));
  return withShadowsApart(top.limits, ({ subject: { limit, shadow }, count }) =>
    h('li', {},
      h('strong', {}, cause(limit)),
      h('span', { class: 'number' }, number(count), h('span', { class: 'quiet' }, ` · ${percent(count, top.requests)} of requests`)),
      bar(count, most, shadow ? 'shadow' : 'bad', `Refusals by ${limit}`)));
}

function stateOf({ figures, unit, shadow, note }) {
  if (!figures || note === 'needs credit') return note && inPageWords(note);
  if (figures.waitSeconds > 0) return `${shadow ? 'would refuse' : 'refuses'} for ${duration(figures.waitSeconds)}`;
  return figures.overage > 0 && figures.remaining === 0 ? `${amount(figures.overage, unit)} over` : `${amount(figures.remaining, unit)} left`;
}

// Its buttons name the counter by its id, so they act on the very one that is shown. One row of refusals
// may stand for several users, though, so there the operator has to say which.
function counter(view, detail) {
  const { figures, capacity, tenant, plan, team, key, limit } = view;
  const refuses = figures?.waitSeconds > 0;
  const state = view.blockedBy ? 'blocked' : stateOf(view);
  const verb = /(body|user)\b/.test(view.by) && !view.period ? 'Unlock' : 'Reset';
  const shown = { verb, limit, whose: whose(view), period: view.period };
  return h('li', {},
    h('div', {},
      h('strong', {}, limit), state && h('span', { class: refuses || view.blockedBy ? 'refusing' : null }, ` · ${state}`),
      quiet(view.rule, figures && capacity === null && `${figures.used} this month`, view.counter && `for ${shown.whose}`, view.shadow && 'shadow', view.soft && 'soft', view.overriddenUntil && `overridden until ${when(view.overriddenUntil)}`, detail)),
    h('div', { class: 'buttons' },
      figures && (verb === 'Unlock' && view.refusedFrom
        ? button('unlock', { limit, tenant, plan, key, from: view.refusedFrom }, verb, `${verb} ${limit}`)
        : button('reset', { shown, counter: view.counter, tenant, plan, team, key }, verb, `${verb} ${limit}`)),
      view.owner && capacity !== null && button('override', { tenant, plan, team, key, limit }, 'Override', `Override ${limit}`)),
    figures && capacity !== null && bar(capacity - figures.remaining, capacity, view.shadow ? 'shadow' : refuses ? 'bad' : null, `${limit}: ${figures.remaining} of ${capacity} left`));
}

function intervention(one) {
  const { target, numbers, until, operator, reason, isLifted } = one;
  const name = [whom(target), target.limit].filter(Boolean).join(', ');
  return h('li', {},
    h('div', {}, h('strong', {}, name), isLifted ? ' · lifted' : numbers ? ` · ${numbers.rule}` : h('span', { class: 'refusing' }, ' · blocked'),
      quiet(`until ${when(until)}`, operator, reason)),
    !isLifted && button('lift', { id: one.id }, 'Lift', `Lift for ${name}`));
}

export const interventions = all => rows(all.map(intervention), 'None is in force.');

function refusal({ subject: { limit }, count, example, view }) {
  const detail = `refused ${plural(count, 'time')}${example ? `, lately from ${example.ip}` : ''}`;
  return view ? counter({ ...view, subject: example.subject, refusedFrom: example.ip }, detail) : h('li', {}, h('div', {}, h('strong', {}, cause(limit)), quiet(detail)));
}

// Blocking is offered even if the counters could not be read.
export function party(chosen, { blocks, refusals, counters, failure }) {
  const members = ['team', 'key'].flatMap(kind => [...new Set(counters.map(view => view[kind]).filter(Boolean))].map(name => [kind, name]));
  const others = counters.filter(view => !refusals.some(({ example }) => example?.counter === view.counter));
  return [
    h('div', { class: 'heading' },
      h('p', {}, h('strong', {}, whom(chosen)), chosen.tenant && counters[0] && h('span', { class: 'quiet' }, ` on plan ${counters[0].plan}`)),
      button('block', chosen, chosen.tenant ? 'Block tenant' : 'Block address')),
    blocks.length > 0 && h('div', { class: 'verdict bad' }, rows(blocks.map(intervention))),
    refusals.length > 0 && [h('h3', {}, 'Refused in the last five minutes by'), rows(refusals.map(refusal))],
    failure ? error(failure) : [
      refusals.length > 0 && others.length > 0 && h('h3', {}, 'Its other limits'),
      rows(others.map(view => counter(view, view.figures?.resetSeconds > 0 && `all back in ${duration(view.figures.resetSeconds)}`)),
        refusals.length === 0 && 'No limit has a counter for it.'),
    ],
    members.length > 0 && h('div', { class: 'fields' }, members.map(([kind, name]) => button('block', { ...chosen, [kind]: name }, `Block ${kind} ${name}`))),
  ];
}

export const tenants = (text, matches) =>
  rows(matches.map(({ tenant, plan }) => h('li', {}, link({ tenant }), quiet(`plan ${plan}`))), `No tenant has “${text}” in its name.`);

export const range = (ip, addresses) => [
  h('div', { class: 'heading' }, h('strong', {}, ip), button('block', { ip }, 'Block range')),
  rows(addresses.map(address => h('li', {}, link({ ip: address }))), 'None of the busiest or most refused callers is in this range.'),
];

export const explanation = ({ route, tenant, plan, address, limits: views, status, verdict }, typed) => [
  h('p', { class: status === 200 ? 'verdict' : 'verdict bad' }, verdict),
  h('h3', {}, [tenant ?? 'no tenant', `plan ${plan}`, address, `route ${route}`].filter(Boolean).join(' · ')),
  rows(views.map(view => counter({ ...view, typed }, view.origin)), 'No limit matches.'),
];

export const replicas = status => rows(status.replicas.map(({ name, heard, store, policy, upstreams }) => {
  const silent = new Date(status.time) - new Date(heard) > 5000;
  return h('li', {},
    h('div', {}, h('strong', { class: silent || store.reason || policy?.errors ? 'dot bad' : 'dot' }, name),
      quiet(silent && 'silent', [store.store, store.state].filter(Boolean).join(' '), store.reason, store.breaker && `breaker ${store.breaker}`),
      upstreams.map(({ upstream, overloaded, shadow, limit, inFlight, waiting }) =>
        quiet(upstream, overloaded ? `overloaded, limit ${number(limit)}` : 'healthy', shadow && 'shadow', `${number(inFlight)} in flight`, waiting > 0 && `${number(waiting)} waiting`))),
    policy && quiet(`policy ${policy.version}`, plural(policy.tenants, 'tenant'), policy.errors > 0 && plural(policy.errors, 'error')));
}));
