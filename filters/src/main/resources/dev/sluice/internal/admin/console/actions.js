// The changes that an operator can make: what each dialog says, and what is said afterwards.
import * as api from './api.js';
import { $, show } from './dom.js';
import { usedOf, whom } from './parts.js';

const about = ({ target, numbers }) => `the ${numbers ? `override of ${target.limit} for` : 'block of'} ${whom(target)}`;

const DIALOGS = {
  reset: ({ shown: { verb, limit, whose, period }, ...values }) => ({
    command: 'reset', values, verb, fields: ['reason'],
    title: `${verb} ${limit} for ${whose}`,
    note: period
      ? `All of ${period === 'lifetime' ? 'the credit ever granted' : 'this month’s quota'} comes back. What was used stays in the export, and so on the bill.` : 'All of the quota comes back.',
  }),
  unlock: ({ from, ...values }) => ({
    command: 'reset', values, verb: 'Unlock', fields: ['value', 'from', 'reason'], from,
    title: 'Unlock a user',
    note: 'This resets the limits that count by this name, such as those on logging in. One that also counts by address needs the address.',
  }),
  override: ({ counter, ...values }) => ({
    command: 'override', values, verb: 'Override', fields: ['to', 'for', 'reason', ...['team', 'key'].filter(name => values[name])],
    title: `Override ${values.limit} for ${values.tenant}`,
    note: `What was used stays used.${values.team || values.key ? ' Clear the team or key to change it for all.' : ''}`,
    counter: counter && { counter, tenant: values.tenant, plan: values.plan, team: values.team, key: values.key },
  }),
  restore: ({ id, replaces }) => ({
    command: 'restore', values: { id, replace: true }, verb: 'Replace', fields: [], title: 'Undo the lift?', note: api.inPageWords(replaces), isConfirmed: true,
  }),
  block: values => ({
    command: 'block', values, verb: 'Block', fields: [whom(values) ? '' : 'ip', 'for', 'reason'],
    title: `Block ${whom(values) || 'a range'}`,
    note: 'Its requests get a 429 that says until when.',
  }),
};

let pending;

export async function openDialog(name, given) {
  const own = pending = DIALOGS[name](given);
  $('#action').reset();
  for (const input of $('#action').querySelectorAll('input')) {
    input.disabled = input.parentElement.hidden = !pending.fields.includes(input.name);
  }
  $('#action [name=from]').value = pending.from ?? '';
  for (const name of ['team', 'key']) $(`#action [name=${name}]`).value = pending.values[name] ?? '';
  show('#action-title', pending.title);
  show('#action-note', pending.note);
  show('#action .error');
  show('#action .primary', pending.verb);
  show('#action-unit');
  $('dialog').showModal();
  const view = own.counter && await api.read('counter', own.counter).catch(() => null);
  if (view && own === pending) {
    show('#action-unit', `, in ${view.unit}${view.rule.match(/ (per .*|in all|at a time)$/)?.[0] ?? ''}`);
    show('#action-note', `It is now ${view.rule}${view.figures ? `, with ${usedOf(view)}` : ''}. ${own.note}`);
  }
}

function inWords(result, verb) {
  if (Array.isArray(result)) {
    const used = result.filter(({ figures, note }) => figures.used > 0 || note === 'was refusing').map(({ limit }) => limit);
    return used.length ? `${verb === 'Unlock' ? 'Unlocked' : 'Reset'}: ${used.join(', ')}.` : 'Nothing was used. If you expected otherwise, check the spelling.';
  }
  return `${verb === 'Lift' ? 'Lifted' : 'In force'}: ${about(result.intervention)}.`
    + (result.shared ? '' : api.inPageWords(' The store does not answer, so until it does this holds on one replica only.'));
}

// Whether the gateway finds nothing to ask about, or the operator has been asked about these very values.
// The focus leaves the form, so that a second Enter confirms nothing.
async function isConfirmed(own, values) {
  if (own.isConfirmed || own.command === 'reset' || own.asked === JSON.stringify(values)) return true;
  const { warning, replaces } = await api.change(own.command, { ...values, check: true });
  if (own !== pending || !$('dialog').open) return false;
  Object.assign(own, { asked: JSON.stringify(values), replaces });
  if (!warning && !replaces) return true;
  show('#action .error', api.inPageWords([replaces, warning].filter(Boolean).join(' ')));
  show('#action .primary', `${own.verb} anyway`);
  $('#action [data-action=cancel]').focus();
  return false;
}

// The result is undefined unless the change has been made. A name is sent behind "=", since it may have one in it.
export async function submitDialog({ from, value, ...typed }) {
  const own = pending;
  const values = { ip: from, value: value && `=${value}`, ...own.values, ...typed };
  if (own.isBusy) return undefined;
  own.isBusy = true;
  try {
    if (!await isConfirmed(own, values)) return undefined;
    const result = await api.change(own.command, { replace: Boolean(own.replaces), ...values });
    if (own === pending) $('dialog').close();
    return inWords(result, own.verb);
  } finally {
    own.isBusy = false;
  }
}

export async function lift(id) {
  const result = await api.change('lift', { id });
  return { message: inWords(result, 'Lift'), intervention: result.intervention };
}

export async function restore(id) {
  const { replaces } = await api.change('restore', { id, check: true });
  return replaces ? openDialog('restore', { id, replaces }) : inWords(await api.change('restore', { id }));
}
