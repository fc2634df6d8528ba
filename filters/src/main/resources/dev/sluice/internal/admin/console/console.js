// Ties the page together: signing in, polling, and what the buttons do.
import * as actions from './actions.js';
import * as api from './api.js';
import { draw } from './chart.js';
import { $, h, show } from './dom.js';
import * as views from './views.js';

const POLL_INTERVAL = 1000;
const STALE_AFTER = 4000;
const TOAST_TIME = 10_000;
const MAX_REFUSALS = 6;
const LAG = 2; // Seconds until every replica has reported.

const ADDRESS = /^(\d+\.){3}\d+$|^[\da-f]*:[\da-f:]*:[\da-f:.]*$/i;
const RANGE = /^[\da-f]*[.:][\da-f.:]*\/\d+$/i;

// What the last poll brought, and when.
let latest = { top: { callers: [] }, interventions: [], at: Date.now(), failure: '' };

// What the card of usage shows, as a function that asks for it; and the request that is explained.
let looked;
let explained;

// The row of what was just lifted keeps its place for a while, so that no other moves under the pointer.
const lifted = new Map();
let toastTimer;

function toast(message, undo) {
  show('#toast', views.toast(message, undo));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => show('#toast'), TOAST_TIME);
}

function showSignIn(message) {
  api.signOut();
  $('main').hidden = $('#sign-out').hidden = true;
  $('#sign-in').hidden = false;
  show('#sign-in .error', message);
  $('#sign-in input').focus();
}

function withTheLifted(inForce) {
  const all = [...inForce];
  for (const [id, { place, intervention }] of lifted) {
    if (!all.some(other => other.id === id)) all.splice(place, 0, { ...intervention, isLifted: true });
  }
  return all;
}

// The status goes first and alone, so that a wrong token costs one guess.
async function refresh() {
  try {
    const status = await api.read('status');
    const [top, inForce] = await Promise.all([api.read('top'), api.read('interventions')]);
    const lastSecond = Math.floor(new Date(status.time) / 1000) - LAG;
    latest = { top, interventions: withTheLifted(inForce), at: Date.now(), failure: '' };
    $('#sign-in').hidden = true;
    $('main').hidden = $('#sign-out').hidden = false;
    document.title = status.findings.length ? '⚠ Sluice' : 'Sluice';
    show('#banner', [...status.findings, ...status.warnings].map(finding => h('p', {}, finding)));
    show('#summary', views.summary(status));
    show('#figures', views.figures(top, lastSecond));
    show('#callers', views.callers(top));
    show('#limits', views.limits(top));
    show('#users', views.users(top));
    show('#interventions', views.interventions(latest.interventions));
    show('#replicas', views.replicas(status));
    draw($('#chart'), top.seconds, lastSecond);
    await Promise.all([showLooked(), showExplanation()]);
  } catch (failure) {
    latest.failure = failure.message;
    if ([401, 403].includes(failure.status) || !api.hasPass()) showSignIn(failure.message);
  }
}

async function poll() {
  if (api.hasToken() && !document.hidden) await refresh();
  setTimeout(poll, POLL_INTERVAL);
}

// It has a timer of its own, since a gateway that hangs fails no request for a long time.
function showStaleness() {
  const isStale = api.hasPass() && Date.now() - latest.at > STALE_AFTER;
  document.body.classList.toggle('stale', isStale);
  show('#stale', isStale && `Out of date since ${new Date(latest.at).toLocaleTimeString()}. ${latest.failure || 'The gateway does not answer.'}`);
}

async function showLooked() {
  const asked = looked;
  const view = await asked?.().catch(views.error);
  if (asked === looked) show('#party', view);
}

async function showExplanation() {
  const asked = explained;
  const view = asked && await api.read('explain', asked).then(answer => views.explanation(answer, asked.value), views.error);
  if (asked === explained) show('#explanation', view);
}

async function withItsCounter(row) {
  const { subject: { tenant, key }, example } = row;
  const view = example?.counter && await api.read('counter', { tenant, key, team: example.team, plan: example.plan, counter: example.counter }).catch(() => null);
  return { ...row, view };
}

async function viewOfParty(party) {
  const isIts = ({ tenant, ip }) => (party.tenant ? tenant === party.tenant : ip === party.ip);
  const rows = latest.top.callers.filter(({ subject, example }) => isIts(subject) || (party.ip && example?.ip === party.ip));
  const [usage, refusals] = await Promise.all([
    api.read('usage', party).then(counters => ({ counters }), failure => ({ counters: [], failure })),
    Promise.all(rows.slice(0, MAX_REFUSALS).map(withItsCounter)),
  ]);
  const blocks = latest.interventions.filter(({ id, target, numbers }) =>
    !numbers && (isIts(target) || usage.counters.some(({ blockedBy }) => blockedBy === id)));
  return views.party(party, { ...usage, refusals, blocks });
}

async function look(view) {
  looked = view;
  await showLooked();
  $('#party').focus();
}

function select(party) {
  $('#search input').value = party.tenant ?? party.ip;
  return look(() => viewOfParty(party));
}

async function search(text) {
  if (ADDRESS.test(text) || (text.includes(':') && text.endsWith('/64'))) return select({ ip: text });
  if (RANGE.test(text)) return look(async () => views.range(text, (await api.read('addresses', { ip: text })).addresses));
  const matches = await api.read('tenants', { search: text });
  const meant = matches.find(({ tenant }) => tenant === text.toLowerCase() || matches.length === 1);
  return meant ? select({ tenant: meant.tenant }) : look(async () => views.tenants(text, matches));
}

async function report(message, undo) {
  toast(message, undo);
  await refresh();
}

const ACTIONS = {
  select,
  ...Object.fromEntries(['reset', 'unlock', 'override', 'block'].map(name => [name, values => actions.openDialog(name, values)])),
  async lift({ id }) {
    const place = latest.interventions.findIndex(one => one.id === id);
    const { message, intervention } = await actions.lift(id);
    lifted.set(id, { place, intervention });
    setTimeout(() => lifted.delete(id), TOAST_TIME);
    await report(message, { id });
  },
  undo: async ({ id }) => report(await actions.restore(id)),
  cancel: () => $('dialog').close(),
  signOut() {
    api.signOut();
    location.reload();
  },
  async download() {
    const href = URL.createObjectURL(await api.download('usage.csv'));
    h('a', { href, download: 'usage.csv' }).click();
    setTimeout(() => URL.revokeObjectURL(href), TOAST_TIME);
  },
};

const FORMS = {
  async 'sign-in'({ token, operator }) {
    api.signIn(token, operator);
    $('#sign-in input').value = '';
    await refresh();
  },
  search: ({ party }) => search(party.trim()).catch(failure => show('#party', views.error(failure))),
  async explain(values) {
    explained = values;
    await showExplanation();
  },
  action: values => actions.submitDialog(values).then(message => message && report(message), failure => show('#action .error', failure.message)),
};

// The second click of a double click is dropped.
document.addEventListener('click', async event => {
  if (event.detail > 1 && event.target.closest('button')) return event.preventDefault();
  const { action, values = '{}' } = event.target.closest('[data-action]')?.dataset ?? {};
  try {
    await ACTIONS[action]?.(JSON.parse(values));
  } catch (failure) {
    toast(failure.message);
  }
});

document.addEventListener('submit', event => {
  event.preventDefault();
  FORMS[event.target.getAttribute('id')](Object.fromEntries(new FormData(event.target)));
});

document.addEventListener('input', async ({ target }) => {
  if (target.list) {
    const matches = await api.read('tenants', { search: target.value }).catch(() => []);
    show('#matches', matches.map(({ tenant, plan }) => h('option', { value: tenant }, `plan ${plan}`)));
  }
});

document.addEventListener('keydown', event => {
  if (event.key === '/' && !event.target.closest('input, select, dialog')) {
    event.preventDefault();
    $('#search input').select();
  }
});

// A fragment is sent to no server, and this takes it out of the address bar.
const linked = new URLSearchParams(location.hash.slice(1)).get('token');
if (linked) {
  api.signIn(linked);
  history.replaceState(null, '', location.pathname);
}
if (!api.hasToken()) showSignIn();
setInterval(showStaleness, 250);
poll();
