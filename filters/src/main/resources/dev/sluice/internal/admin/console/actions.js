// The changes that an operator can make: what each dialog says, and what is said afterwards.
import * as api from './api.js';
import { $, show } from './dom.js';
import { about, whom } from './views.js';

const DIALOGS = {
  reset: ({ shown: { verb, limit, whose, period }, ...values }) => ({
    command: 'reset', values, verb, fields: [],
    title: `${verb} ${limit} for ${whose}`,
    note: period
      ? `All of ${period === 'lifetime' ? 'the credit ever granted' : 'this month’s quota'} comes back. What was used stays in the export, and so on the bill.` : 'All of the quota comes back.',
  }),
  unlock: ({ from, ...values }) => ({
    command: 'reset', values, verb: 'Unlock', fields: ['value', 'from'], from,
    title: 'Unlock a user',
    note: 'This resets the limits that count by this name, such as those on logging in. One that also counts by address needs the address.',
  }),
  override: values => ({
    command: 'override', values, verb: 'Override', fields: ['to', 'for', ...['team', 'key'].filter(name => values[name])],
    title: `Override ${values.limit} for ${values.tenant}`,
    note: `Give a count for the limit’s own period. What was used stays used.${values.team || values.key ? ' Clear the team or key to change it for all.' : ''}`,
  }),
  block: values => ({
    command: 'block', values, verb: 'Block', fields: whom(values) ? ['for'] : ['ip', 'for'],
    title: `Block ${whom(values) || 'a range'}`,
    note: 'Its requests get a 429 that says until when.',
  }),
};

let pending;

export function openDialog(name, given) {
  pending = DIALOGS[name](given);
  $('#action').reset();
  for (const input of $('#action').querySelectorAll('input')) {
    input.disabled = input.parentElement.hidden = ![...pending.fields, 'reason'].includes(input.name);
  }
  $('#action [name=from]').value = pending.from ?? '';
  for (const name of ['team', 'key']) $(`#action [name=${name}]`).value = pending.values[name] ?? '';
  show('#action-title', pending.title);
  show('#action-note', pending.note);
  show('#action .error');
  show('#action .primary', pending.verb);
  $('dialog').showModal();
}

function inWords(result, verb) {
  if (Array.isArray(result)) {
    const used = result.filter(({ figures }) => figures.used > 0).map(({ limit }) => limit);
    return used.length ? `${verb === 'Unlock' ? 'Unlocked' : 'Reset'}: ${used.join(', ')}.` : 'Nothing was used. If you expected otherwise, check the spelling.';
  }
  return `${verb === 'Lift' ? 'Lifted' : 'In force'}: ${about(result.intervention)}.`
    + (result.shared ? '' : ' The store does not answer, so until it does this holds on one replica only.');
}

// A very wide block has to be confirmed by a second press. The result is undefined until then.
export async function submitDialog({ from, ...typed }) {
  const values = { ip: from, ...pending.values, ...typed };
  if (pending.command === 'block' && values.ip && pending.confirmed !== values.ip) {
    const { warning } = await api.read('addresses', { ip: values.ip });
    pending.confirmed = values.ip;
    if (warning) {
      show('#action .error', warning);
      show('#action .primary', 'Block anyway');
      return undefined;
    }
  }
  const result = await api.change(pending.command, values);
  $('dialog').close();
  return inWords(result, pending.verb);
}

export async function lift(id) {
  const result = await api.change('lift', { id });
  return { message: inWords(result, 'Lift'), intervention: result.intervention };
}

export const restore = async id => inWords(await api.change('restore', { id }));
