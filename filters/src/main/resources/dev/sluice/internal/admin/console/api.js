// The admin API. The token lives in this tab only.

export class Failure extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  get isAboutTheToken() {
    return this.status === 401 || this.status === 429;
  }
}

export const hasToken = () => sessionStorage.getItem('token') !== null;
export const signOut = () => sessionStorage.removeItem('token');

export function signIn(token, operator) {
  sessionStorage.setItem('token', token.trim());
  sessionStorage.setItem('operator', operator ? `${operator} (console)` : 'console');
}

const form = values => new URLSearchParams(Object.entries(values).filter(([, value]) => value?.trim()));

async function call(url, options) {
  const headers = {
    Authorization: `Bearer ${sessionStorage.getItem('token')}`,
    'X-Sluice-Operator': encodeURIComponent(sessionStorage.getItem('operator')),
  };
  const response = await fetch(url, { ...options, headers, signal: AbortSignal.timeout(20_000) }).catch(() => {
    throw new Failure(0, 'The gateway does not answer.');
  });
  if (!response.ok) {
    const problem = await response.json().catch(() => ({}));
    throw new Failure(response.status, problem.detail ?? `The gateway answered ${response.status}.`);
  }
  return response;
}

export const read = async (command, values = {}) => (await call(`${command}?${form(values)}`)).json();
export const change = async (command, values) => (await call(command, { method: 'POST', body: form(values) })).json();
export const download = async command => (await call(command)).blob();
