// What each part of the page shows, from the admin API's answers.
import { h } from './dom.js';

const MOST_ROWS = 6;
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

export const error = failure => h('p', { class: 'error' }, failure.message);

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
  const of = shadow => all.filter(({ subject }) => subject.shadow === shadow).slice(0, MOST_ROWS).map(row);
  return [rows(of(false), 'Nobody was refused.'), of(true).length > 0 && [h('h3', {}, 'Shadow limits would have refused'), rows(of(true))]].flat();
}

export const callers = top => withShadowsApart(top.callers, ({ subject: { tenant, key, ip, limit }, count }) =>
  h('li', {},
    h('div', {}, button('select', tenant ? { tenant } : { ip }, tenant ?? ip, null, 'link'), quiet(limit, key && `key ${key}`)),
    h('span', { class: 'number' }, number(count))));

export const users = top => rows(top.users.slice(0, MOST_ROWS).map(({ subject: { tenant, ip }, count }) => h('li', {},
  button('select', tenant ? { tenant } : { ip }, tenant ?? ip, null, 'link'),
  h('span', { class: 'number' }, number(count), h('span', { class: 'quiet' }, ` · ${percent(count, top.requests)} of requests`)))), 'Nobody was admitted.');

export function limits(top) {
  const most = Math.max(...top.limits.map(({ count }) => count));
  return withShadowsApart(top.limits, ({ subject: { limit, shadow }, count }) =>
    h('li', {},
      h('strong', {}, limit),
      h('span', { class: 'number' }, number(count), h('span', { class: 'quiet' }, ` · ${percent(count, top.requests)} of requests`)),
      bar(count, most, shadow ? 'shadow' : 'bad', `Refusals by ${limit}`)));
}

function counter(view, detail, buttons) {
  const { figures, capacity } = view;
  const refuses = figures?.waitSeconds > 0;
  const state = !figures ? view.note : refuses
    ? `${view.shadow ? 'would refuse' : 'refuses'} for ${duration(figures.waitSeconds)}`     : figures.overage > 0 ? `${amount(figures.overage, view.unit)} over`
    : `${amount(figures.remaining, view.unit)} left`;
  return h('li', {},
    h('div', {},
      h('strong', {}, view.limit), view.key && ` key ${view.key}`, view.subject?.startsWith('ip=') === false && ` ${view.subject}`, state && h('span', { class: refuses ? 'refusing' : null }, ` · ${state}`),
      quiet(view.rule, view.shadow && 'shadow', view.soft && 'soft', view.blockedBy && 'blocked', view.overriddenUntil && `overridden until ${when(view.overriddenUntil)}`, detail)),
    h('div', { class: 'buttons' }, buttons),
    figures && bar(figures.used, capacity, view.shadow ? 'shadow' : refuses ? 'bad' : null, `${view.limit}: ${figures.used} of ${capacity} used`));
}

const reset = (party, view) => button('reset', { ...party, key: view.key, limit: view.limit }, 'Reset', `Reset ${view.limit}`);

export function usage(party, counters) {
  const name = party.tenant ?? party.ip;
  const keys = [...new Set(counters.map(view => view.key).filter(Boolean))];
  return [
    h('div', { class: 'heading' },
      h('p', {}, h('strong', {}, name), counters[0] && h('span', { class: 'quiet' }, ` on plan ${counters[0].plan}`)),
      h('div', { class: 'buttons' }, button('block', party, party.tenant ? 'Block tenant' : 'Block address'))),
    rows(counters.map(view => counter(view, view.figures.resetSeconds > 0 && `all back in ${duration(view.figures.resetSeconds)}`, [
      reset(party, view),
      party.tenant && button('override', { ...party, limit: view.limit }, 'Override', `Override ${view.limit}`),
    ])), 'No limit has a counter for it.'),
    keys.length > 0 && h('div', { class: 'fields' }, keys.map(key => button('block', { ...party, key }, `Block key ${key}`))),
  ];
}

export const explanation = (party, { route, tenant, plan, address, limits: views, status, verdict }) => [
  h('p', { class: status === 200 ? 'verdict' : 'verdict bad' }, verdict),
  h('h3', {}, [tenant ?? 'no tenant', `plan ${plan}`, address, `route ${route}`].filter(Boolean).join(' · ')),
  rows(views.map(view => counter(view, view.origin, view.figures?.waitSeconds > 0 && reset(party, view))), 'No limit matches.'),
];

export const interventions = all => rows(all.map(({ id, target, numbers, until, operator, reason }) => {
  const whom = target.ip ?? [target.tenant, target.key && `key ${target.key}`, target.limit].filter(Boolean).join(', ');
  return h('li', {},
    h('div', {}, h('strong', {}, whom), numbers ? ` · ${numbers.rule}` : h('span', { class: 'refusing' }, ' · blocked'),
      quiet(`until ${when(until)}`, operator, reason)),
    button('lift', { id }, 'Lift', `Lift for ${whom}`));
}), 'None is in force.');

export const replicas = status => rows(status.replicas.map(({ name, heard, store, policy, upstreams }) => {
  const silent = new Date(status.time) - new Date(heard) > 5000;
  return h('li', {},
    h('div', {}, h('strong', { class: silent || store.reason || policy?.errors ? 'dot bad' : 'dot' }, name),
      quiet(silent && 'silent', [store.store, store.state].filter(Boolean).join(' '), store.reason, store.breaker && `breaker ${store.breaker}`),
      upstreams.map(({ upstream, overloaded, shadow, limit, inFlight, waiting }) =>
        quiet(upstream, overloaded ? `overloaded, limit ${number(limit)}` : 'healthy', shadow && 'shadow', `${number(inFlight)} in flight`, waiting > 0 && `${number(waiting)} waiting`))),
    policy && quiet(`policy ${policy.version}`, plural(policy.tenants, 'tenant'), policy.errors > 0 && plural(policy.errors, 'error')));
}));
