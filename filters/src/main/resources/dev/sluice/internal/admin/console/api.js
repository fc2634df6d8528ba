// The admin API. The token lives in this tab only.
import { when } from './parts.js';

const FIELDS = {
  ip: 'Address', tenant: 'Tenant', plan: 'Plan', team: 'Team', key: 'Key id', user: 'User', value: 'Counted value', header: 'Header', route: 'Route',
  to: 'New limit', for: 'For how long', reason: 'Reason',
};

const STORES = { redis: 'Redis', sql: 'The database' };

// What the latest answers have said of the gateway and the token.
export const known = { store: '', mayOperate: false };

// The API names its arguments as the command line does.
export const inPageWords = text => text
  .replace(/\b([Tt])he store (does not answer|is failing)(?: \((?:[^()]|\([^()]*\))*\))?/g, (whole, letter, state) =>
    (STORES[known.store] ? `${STORES[known.store].replace(/^T/, letter)} ${state}` : whole))
  .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, when)
  .replace(' To do so, add --replace', '')
  .replace(/\badd (?=--)/g, 'fill in ')
  .replace(/--value (\S+=[A-Z]+)/g, '--value with $1')
  .replace(/(?<![\w"-])--([a-z]+)\b(?!-)/g, (option, name) => (FIELDS[name] ? `“${FIELDS[name]}”` : option));

// Drops the advice to fill in a field, for a view that has no form.
export const withoutHint = text => text.replace(/[.;] [^.;]*\bfill in “.*/, '');

export class Failure extends Error {
  constructor(status, message) {
    super(inPageWords(message));
    this.status = status;
  }
}

export const hasToken = () => sessionStorage.getItem('token') !== null;
export const signOut = () => sessionStorage.clear();

// A pass comes with each answer to the right token. It keeps this tab in when others guess from the same address.
export const hasPass = () => sessionStorage.getItem('pass') !== null;

export function signIn(token, operator) {
  sessionStorage.setItem('token', token.trim());
  sessionStorage.setItem('operator', operator ? `${operator} (console)` : 'console');
}

const form = values => new URLSearchParams(Object.entries(values).filter(([, value]) => value && String(value).trim()));

async function call(url, options, patience = 20_000) {
  const headers = {
    Authorization: `Bearer ${sessionStorage.getItem('token')}`,
    'X-Sluice-Operator': encodeURIComponent(sessionStorage.getItem('operator')),
    'X-Sluice-Pass': sessionStorage.getItem('pass'),
  };
  const response = await fetch(url, { ...options, headers, signal: AbortSignal.timeout(patience) }).catch(() => {
    throw new Failure(0, 'The gateway does not answer.');
  });
  if (hasToken() && response.headers.has('X-Sluice-Pass')) sessionStorage.setItem('pass', response.headers.get('X-Sluice-Pass'));
  if (response.headers.has('X-Sluice-May-Operate')) known.mayOperate = response.headers.get('X-Sluice-May-Operate') === 'true';
  if (!response.ok) {
    const problem = await response.json().catch(() => ({}));
    throw new Failure(response.status, problem.detail ?? `The gateway answered ${response.status}.`);
  }
  return response;
}

export const read = async (command, values = {}) => (await call(`${command}?${form(values)}`)).json();
export const change = async (command, values) => (await call(command, { method: 'POST', body: form(values) })).json();

// For a command that reads the counters of every tenant.
export const readAll = (command, values) => call(`${command}?${form(values)}`, {}, 600_000);

// The latest answer to each command that is too dear to be asked every second.
const recalled = new Map();

export function recall(command, values) {
  const [question, latest] = [String(form(values)), recalled.get(command)];
  if (latest?.question !== question || Date.now() > latest.until) {
    const entry = { question, until: Date.now() + 30_000, answer: read(command, values) };
    const askAgainSoon = () => { entry.until = Date.now() + 3000; };
    entry.answer.then(answer => answer.length === 0 && askAgainSoon(), askAgainSoon);
    recalled.set(command, entry);
  }
  return recalled.get(command).answer;
}
