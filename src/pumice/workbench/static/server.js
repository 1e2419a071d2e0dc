// Talking to the session. `now` is its latest overview.

import { toast } from "./dom.js";

export let now = {};
export let busy = 0;
let changes = 0;
let queue = Promise.resolve();
const listeners = [];

export const onChange = (listener) => listeners.push(listener);
export const revision = () => `${now.opened}.${now.table?.revision ?? 0}`;

function become(overview) {
  now = overview;
  for (const listener of listeners) listener();
}

async function send(path, options) {
  const response = await fetch(path, options).catch(() => null);
  if (!response || response.status === 403) throw new Error("The workbench has stopped. Your work is saved: run pumice ui on its folder to go on.");
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

export const ask = (name, given = {}) => send(`api/${name}`, { method: "POST", body: JSON.stringify(given), headers: { "x-seen": revision() } });

/** One at a time, in order. Gives whether it was done; if not, `refused` is told why. */
function inTurn(request, refused) {
  busy += 1;
  become(now);
  const done = queue.then(request).then((overview) => (changes += 1, overview), (error) => void refused(error.message));
  queue = done.then((overview) => (busy -= 1, become(overview ?? now), Boolean(overview)));
  return queue;
}

export const act = (name, given, refused = toast) => inTurn(() => ask(name, given), refused);
export const upload = (file) => inTurn(() => send(`file?name=${encodeURIComponent(file.name)}`, { method: "PUT", body: file }), toast);

export async function refresh() {
  const before = changes;
  const overview = await ask("overview").catch((error) => ({ ...now, lost: error.message }));
  if (before === changes && JSON.stringify(overview) !== JSON.stringify(now)) become(overview);
}

export async function keepUp() {
  for (let idle = 0; ; idle += 1) {
    const isAtWork = busy > 0 || Object.values(now.tasks ?? {}).some((task) => task.state === "running");
    if (isAtWork || idle % 10 === 0) await refresh();
    await new Promise((wake) => setTimeout(wake, now.table ? 150 : 40));
  }
}
