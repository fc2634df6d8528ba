// Ties the page together: signing in, polling, and what the buttons do.
import * as api from './api.js';
import { draw } from './chart.js';
import { $, h, show } from './dom.js';
import * as views from './views.js';

const BETWEEN_POLLS = 1000;
const TOAST_TIME = 6000;
const LAG = 2; // Seconds until every replica has reported.

const valuesOf = form => Object.fromEntries(new FormData(form));
const whom = ({ tenant, key, ip }) => [tenant, key && `key ${key}`, ip].filter(Boolean).join(', ');

const DIALOGS = {
  reset: values => ({ title: `Reset ${values.limit} for ${whom(values) || values.value}`, note: 'All of the quota comes back, and what was used is forgotten.', fields: [], verb: 'Reset' }),
  override: values => ({ title: `Override ${values.limit} for ${values.tenant}`, note: 'Give a count for the limit’s own period. What was used stays used.', fields: ['to', 'for'], verb: 'Override' }),
  block: values => ({ title: `Block ${whom(values) || 'a range'}`, note: 'Its requests get a 429 that says until when.', fields: whom(values) ? ['for'] : ['ip', 'for'], verb: 'Block' }),
};

let party;
let explained;
let pending;
let toastTimer;

function toast(message) {
  show('#toast', message);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => show('#toast'), TOAST_TIME);
}

function showSignIn(message) {
  api.signOut();
  $('main').hidden = true;
  $('#sign-in').hidden = false;
  show('#sign-in .error', message);
  $('#sign-in input').focus();
}

// The status goes first and alone, so that a wrong token costs one guess.
async function refresh() {
  try {
    const status = await api.read('status');
    const [top, interventions] = await Promise.all([api.read('top'), api.read('interventions')]);
    const lastSecond = Math.floor(new Date(status.time) / 1000) - LAG;
    $('#sign-in').hidden = true;
    $('main').hidden = false;
    document.title = status.findings.length ? '⚠ Sluice' : 'Sluice';
    show('#banner', [...status.findings, ...status.warnings].map(finding => h('p', {}, finding)));
    show('#summary', views.summary(status));
    show('#figures', views.figures(top, lastSecond));
    show('#callers', views.callers(top));
    show('#limits', views.limits(top));
    show('#users', views.users(top));
    show('#interventions', views.interventions(interventions));
    show('#replicas', views.replicas(status));
    draw($('#chart'), top.seconds, lastSecond);
    await showUsage();
  } catch (failure) {
    if (failure.isAboutTheToken || $('main').hidden) {
      showSignIn(failure.message);
    } else {
      show('#banner', h('p', {}, `${failure.message} What you see is out of date.`));
    }
  }
}

async function poll() {
  if (api.hasToken() && !document.hidden) await refresh();
  setTimeout(poll, BETWEEN_POLLS);
}

async function showUsage() {
  const asked = party;
  if (!asked) return;
  const view = await api.read('usage', asked).then(counters => views.usage(asked, counters), views.error);
  if (asked === party) show('#party', view);
}

async function showExplanation() {
  if (!explained) return;
  const { tenant, ip, value } = explained;
  show('#explanation', await api.read('explain', explained).then(answer => views.explanation({ tenant, ip, value }, answer), views.error));
}

async function select(chosen) {
  party = chosen;
  $('#search input').value = chosen.tenant ?? chosen.ip;
  await showUsage();
  $('#party').focus();
}

function openDialog(command, values) {
  const { title, note, fields, verb } = DIALOGS[command](values);
  pending = { command, values };
  $('#action').reset();
  for (const input of $('#action').querySelectorAll('input')) {
    input.disabled = input.parentElement.hidden = ![...fields, 'reason'].includes(input.name);
  }
  show('#action-title', title);
  show('#action-note', note);
  show('#action .error');
  show('#action .primary', verb);
  $('dialog').showModal();
}

async function carryOut(command, values) {
  const result = await api.change(command, values);
  $('dialog').close();
  toast(result.shared === false ? 'The store does not answer, so until it does this holds on one replica only.' : 'Done.');
  await Promise.all([refresh(), showExplanation()]);
}

const ACTIONS = {
  select,
  reset: values => openDialog('reset', values),
  override: values => openDialog('override', values),
  block: values => openDialog('block', values),
  lift: values => carryOut('lift', values),
  cancel: () => $('dialog').close(),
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
  search: ({ party: text }) => select(/^(\d+\.){3}\d+$|^[\da-f]*:[\da-f:]*:[\da-f:./]*$/i.test(text.trim()) ? { ip: text } : { tenant: text }),
  async explain(values) {
    explained = values;
    await showExplanation();
  },
  action: values => carryOut(pending.command, { ...pending.values, ...values }).catch(failure => show('#action .error', failure.message)),
};

document.addEventListener('click', async event => {
  const { action, values = '{}' } = event.target.closest('[data-action]')?.dataset ?? {};
  try {
    await ACTIONS[action]?.(JSON.parse(values));
  } catch (failure) {
    toast(failure.message);
  }
});

document.addEventListener('submit', event => {
  event.preventDefault();
  FORMS[event.target.getAttribute('id')](valuesOf(event.target));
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
poll();
