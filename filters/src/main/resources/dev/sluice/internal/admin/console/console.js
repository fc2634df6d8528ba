// Ties the page together: signing in, polling, and what the buttons do.
import * as actions from './actions.js';
import * as api from './api.js';
import { explanation } from './caller.js';
import { draw } from './chart.js';
import { $, h, show } from './dom.js';
import * as lookup from './lookup.js';
import { error, lengthen } from './parts.js';
import * as usage from './usage.js';
import * as views from './views.js';

const POLL_INTERVAL = 1000;
const STALE_AFTER = 5000;
const TOAST_TIME = 10_000;
const LAG = 2; // Seconds until every replica has reported.

const ADDRESS = /^(\d+\.){3}\d+$|^[\da-f]*:[\da-f:]*:[\da-f:.]*$/i;
const RANGE = /^[\da-f]*[.:][\da-f.:]*\/\d+$/i;

// What the last poll brought, and when.
let latest = { top: { callers: [] }, interventions: [], time: Date.now(), at: Date.now(), failure: '' };

// The request that is explained, and the summary of usage that was last asked for.
let explained;
let summary = {};

// The open view is in the URL's fragment.
const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const fragmentOf = values => `#${new URLSearchParams(Object.entries(values).filter(([, value]) => value))}`;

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
  $('main').hidden = $('nav').hidden = $('#sign-out').hidden = true;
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

// The status goes first and alone, so that a wrong token costs one guess. An answer that a later one has overtaken is dropped.
async function refresh() {
  const asked = Date.now();
  try {
    const status = await api.read('status');
    const [top, inForce] = await Promise.all([api.read('top'), api.read('interventions')]);
    if (asked < latest.asked) return;
    api.known.store = status.replicas[0].store.store;
    document.body.classList.toggle('read-only', !api.known.mayOperate);
    const lastSecond = Math.floor(new Date(status.time) / 1000) - LAG;
    const storeFails = status.replicas.some(({ store }) => store.reason) || top.partial;
    latest = { top, storeFails, interventions: withTheLifted(inForce), time: +new Date(status.time), asked, at: Date.now(), failure: '' };
    $('#sign-in').hidden = true;
    $('main').hidden = $('nav').hidden = $('#sign-out').hidden = false;
    document.title = status.findings.length ? '⚠ Sluice' : 'Sluice';
    show('#banner', [...status.findings, ...status.warnings].map(finding => h('p', {}, api.inPageWords(finding))));
    show('#summary', views.summary(status));
    show('#figures', views.figures(top, lastSecond));
    show('#callers', views.callers(top));
    show('#limits', views.limits(top));
    show('#users', views.users(top));
    show('#interventions', views.interventions(latest.interventions));
    show('#replicas', views.replicas(status));
    show('#backlog', views.backlog(status));
    draw($('#chart'), top.seconds, lastSecond);
    await Promise.all([showPlace(), showExplanation()]);
  } catch (failure) {
    latest.failure = failure.message;
    if ([401, 403].includes(failure.status) || !api.hasPass()) showSignIn(failure.message);
  }
}

// A poll that waits for a silent store holds up no later one, which by then does not wait.
async function poll() {
  if (api.hasToken() && !document.hidden) await Promise.race([refresh(), new Promise(done => setTimeout(done, POLL_INTERVAL))]);
  setTimeout(poll, POLL_INTERVAL);
}

// It has a timer of its own, since a gateway that hangs fails no request for a long time.
function showStaleness() {
  const isStale = api.hasPass() && Date.now() - latest.at > STALE_AFTER;
  document.body.classList.toggle('stale', isStale);
  show('#stale', isStale && `Out of date since ${new Date(latest.at).toLocaleTimeString()}. ${latest.failure || 'The gateway does not answer.'}`);
}

// It reads every tenant's counters, so it is asked for only when the choice changes, the operator says so, or a failed store is back.
async function showUsage({ period, limit, credit, unit }) {
  const question = fragmentOf({ period, limit, credit, unit });
  if (summary.question !== question || (summary.failure?.status === 503 && !latest.storeFails && Date.now() > summary.retryAt)) {
    const own = summary = { question };
    show('#total', 'Adding up every tenant…');
    Object.assign(own, await api.readAll('usage-summary', { period, limit, credit, unit }).then(async answer => ({ answer: await answer.json() }), failure => ({ failure, retryAt: Date.now() + STALE_AFTER })));
  }
  const { answer, failure } = summary;
  if (answer) ['periods', 'limits'].forEach(name => show(`#choice [name=${name}]`, usage[name](answer)));
  if (answer || failure) show('#total', failure ? error(failure) : usage.total(answer));
  ['largest', 'nearest'].forEach(name => show(`#${name}`, answer && usage[name](answer)));
}

// How many cards have been asked for, and which of them is shown.
const cards = { asked: 0, shown: 0 };

async function showPlace() {
  const [here, look] = [place(), ++cards.asked];
  const view = here.view === 'usage' ? 'usage' : 'traffic';
  $('main').dataset.view = view;
  document.querySelectorAll('nav button').forEach(tab => tab.setAttribute('aria-current', tab.dataset.view === view));
  if (view === 'usage') showUsage(here);
  const card = await lookup.viewOf(here, latest).catch(error);
  if (fragmentOf(here) === fragmentOf(place()) && look > cards.shown) {
    cards.shown = look;
    show('#party', card);
  }
}

function go(changes) {
  history.pushState(null, '', fragmentOf({ ...place(), ...changes }));
  return showPlace();
}

async function showExplanation() {
  const asked = explained;
  const view = asked && await api.read('explain', asked).then(answer => explanation(answer, asked.value), error);
  if (asked === explained) show('#explanation', view);
}

async function select({ tenant, ip, range, search: text }) {
  $('#search input').value = tenant ?? ip ?? range ?? text;
  await go({ tenant, ip, range, search: text, days: null });
  $('#party').focus();
}

async function search(text) {
  if (ADDRESS.test(text) || (text.includes(':') && text.endsWith('/64'))) return select({ ip: text });
  if (RANGE.test(text)) return select({ range: text });
  const matches = await lookup.matchesOf(text);
  const meant = matches.find(({ tenant }) => tenant === text.toLowerCase() || matches.length === 1);
  return select(meant ? { tenant: meant.tenant } : { search: text });
}

async function report(message, undo) {
  if (message) toast(message, undo);
  await refresh();
}

const ACTIONS = {
  select,
  go,
  more({ name }) {
    lengthen(name);
    return refresh();
  },
  addUp() {
    summary = {};
    return showPlace();
  },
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
    const href = URL.createObjectURL(await (await api.readAll('usage.csv', { period: summary.answer?.period })).blob());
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
  search: ({ party }) => search(party.trim()).catch(failure => show('#party', error(failure))),
  async explain(values) {
    explained = values;
    await showExplanation();
  },
  action: values => actions.submitDialog(values).then(report, failure => show('#action .error', failure.message)),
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

$('#choice').addEventListener('change', () => {
  const [, limit, credit, unit] = $('#choice [name=limits]').value.match(/^(\S+) (\S+) (.*)/) ?? [];
  go({ period: $('#choice [name=periods]').value, limit, credit, unit });
});

addEventListener('popstate', showPlace);

document.addEventListener('keydown', event => {
  if (event.key === '/' && !event.target.closest('input, select, dialog')) {
    event.preventDefault();
    $('#search input').select();
  }
});

// A fragment is sent to no server, and this takes it out of the address bar.
const { token, ...linked } = place();
if (token) {
  api.signIn(token);
  history.replaceState(null, '', fragmentOf(linked));
}
$('#search input').value = linked.tenant ?? linked.ip ?? linked.range ?? linked.search ?? '';
if (!api.hasToken()) showSignIn();
setInterval(showStaleness, 250);
poll();
