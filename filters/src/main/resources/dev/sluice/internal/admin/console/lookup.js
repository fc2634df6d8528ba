// Asks for what the card of a tenant, an address, a range or a search shows.
import * as api from './api.js';
import * as caller from './caller.js';
import { lengthOf } from './parts.js';

const MAX_MATCHES = 1000;
const DAYS_SHOWN = 30;

export const matchesOf = search => api.recall('tenants', { search, most: MAX_MATCHES });

async function withItsCounter(row) {
  const { tenant, key, example: { team, plan, counter } } = row;
  return { ...row, view: counter && await api.read('counter', { tenant, key, team, plan, counter }).catch(() => null) };
}

async function recentDays(tenant, now, chosen) {
  const dayAt = time => new Date(time).toISOString().slice(0, 10);
  const first = dayAt(now - (DAYS_SHOWN - 1) * 86_400_000);
  return { first, last: dayAt(now), chosen, days: await api.recall('usage', { tenant, daily: true, from: first }).catch(() => []) };
}

// Every replica knows what has refused a tenant. Of an address, only the list of the most refused tells.
const refusalsOf = (party, top) => (party.tenant
  ? api.read('tenant', party).then(view => ({ ...view, refusals: view.refusals.map(row => ({ ...row, ...party })) }))
  : {
    refusals: top.callers.filter(({ example }) => example.ip === party.ip)
      .map(({ subject, count, example }) => ({ ...subject, count, example, addresses: [example.ip] })),
  });

async function viewOfParty(party, chosenDays, { top, interventions, time }) {
  const [usage, { members, keptOfALimit, unknown: ofAnyone = [], refusals: all }, recent] = await Promise.all([
    api.read('usage', party).then(counters => ({ counters }), failure => ({ counters: [], failure })),
    refusalsOf(party, top),
    party.tenant && recentDays(party.tenant, time, chosenDays),
  ]);
  const refusals = await Promise.all(all.map((row, index) => (index < lengthOf('refusals') ? withItsCounter(row) : row)));
  const hit = [...usage.counters.map(({ blockedBy }) => blockedBy), ...all.map(({ block }) => block)];
  const blocks = interventions.filter(({ id, target, numbers }) =>
    !numbers && (hit.includes(id) || (party.tenant ? target.tenant === party.tenant : target.ip === party.ip)));
  const unknown = ofAnyone.map(row => ({ ...row, range: interventions.find(({ id }) => id === row.block)?.target.ip }));
  return caller.party(party, { ...usage, members, refusals, keptOfALimit, blocks, unknown, recent });
}

export async function viewOf({ tenant, ip, range, search, days }, latest) {
  if (range) return caller.range(range, (await api.read('addresses', { ip: range })).addresses);
  if (search) return matchesOf(search).then(matches => caller.tenants(search, matches, matches.length === MAX_MATCHES, latest.storeFails));
  return (tenant || ip) && viewOfParty(tenant ? { tenant } : { ip }, days, latest);
}
