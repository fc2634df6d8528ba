// The view of the last five minutes, from the admin API's answers.
import { intervention } from './caller.js';
import { h } from './dom.js';
import { bar, cause, change, link, list, number, percent, plural, quiet, rows } from './parts.js';

// How many callers and limits the gateway lists.
const LISTED = 50;
const ifCut = items => items.length >= LISTED && `These are the first ${LISTED}. Search for any other tenant.`;

export const toast = (message, undo) => [h('span', {}, message), undo && change('undo', undo, 'Undo')];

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

function withShadowsApart(name, all, row) {
  const [enforced, shadows] = [false, true].map(shadow => all.filter(({ subject }) => subject.shadow === shadow));
  return [
    list(name, enforced, row, 'Nobody was refused.', ifCut(enforced)),
    shadows.length > 0 && [h('h3', {}, 'Shadow limits would have refused'), list(`shadow ${name}`, shadows, row, null, ifCut(shadows))],
  ];
}

export const callers = top => withShadowsApart('callers', top.callers, ({ subject: { tenant, key, ip, limit }, count, example }) =>
  h('li', {},
    h('div', {}, link(tenant ? { tenant } : { ip }), quiet(cause(limit), example?.team && `team ${example.team}`, key && `key ${key}`, tenant && example && `from ${example.ip}`)),
    h('span', { class: 'number' }, number(count))));

export const users = top => list('users', top.users, ({ subject: { tenant, ip }, count }) => h('li', {},
  link(tenant ? { tenant } : { ip }),
  h('span', { class: 'number' }, number(count), h('span', { class: 'quiet' }, ` · ${percent(count, top.requests)} of requests`))), 'Nobody was admitted.', ifCut(top.users));

export function limits(top) {
  const most = Math.max(...top.limits.map(({ count }) => count));
  return withShadowsApart('limits', top.limits, ({ subject: { limit, shadow }, count }) =>
    h('li', {},
      h('strong', {}, cause(limit)),
      h('span', { class: 'number' }, number(count), h('span', { class: 'quiet' }, ` · ${percent(count, top.requests)} of requests`)),
      bar(count, most, shadow ? 'shadow' : 'bad', `Refusals by ${limit}`)));
}

export const interventions = all => rows(all.map(intervention), 'None is in force.');

export function backlog({ replicas: all, undeliveredEvents }) {
  const waiting = all.reduce((sum, replica) => sum + (replica.waiting ?? 0), 0);
  return quiet(`${plural(waiting, 'request')} waiting for a limit`, `${plural(undeliveredEvents, 'event')} not yet delivered`);
}

export const replicas = status => rows(status.replicas.map(({ name, heard, store, policy, upstreams }) => {
  const silent = new Date(status.time) - new Date(heard) > 5000;
  return h('li', {},
    h('div', {}, h('strong', { class: silent || store.reason || policy?.errors ? 'dot bad' : 'dot' }, name),
      quiet(silent && 'silent', [store.store, store.state].filter(Boolean).join(' '), store.reason, store.breaker && `breaker ${store.breaker}`),
      upstreams.map(({ upstream, overloaded, shadow, limit, inFlight, waiting }) =>
        quiet(upstream, overloaded ? `overloaded, limit ${number(limit)}` : 'healthy', shadow && 'shadow', `${number(inFlight)} in flight`, waiting > 0 && `${number(waiting)} waiting`))),
    policy && quiet(`policy ${policy.version}`, plural(policy.tenants, 'tenant'), policy.errors > 0 && plural(policy.errors, 'error')));
}));
