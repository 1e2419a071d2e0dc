// Talking to the session. `now` is its latest overview.

import { toast } from "./dom.js";

const KEEP_PLACES = ["decide", "correct", "answer_pairs", "decide_rule"]; // of all rows and steps
const NEED_NO_PLACE = ["undo", "redo", "decide", "decide_rule"];

export let now = {};
export let busy = 0;
let changes = 0;
let rearranging = 0;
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
function inTurn(request, refused, rearranges) {
  busy += 1;
  rearranging += rearranges;
  become(now);
  queue = queue.then(async () => {
    let overview = null;
    try {
      overview = await request();
      changes += 1;
    } catch (error) {
      refused(error.message);
    }
    busy -= 1;
    rearranging -= rearranges;
    become(overview ?? now);
    return overview !== null;
  });
  return queue;
}

/** Rows and steps are named by their places, so most actions cannot wait behind one that may move them. */
export async function act(name, given, refused = toast) {
  if (!rearranging || NEED_NO_PLACE.includes(name)) return inTurn(() => ask(name, given), refused, !KEEP_PLACES.includes(name));
  refused("The last action was still running, so this one was not done.");
  return false;
}

export const upload = (file) => inTurn(() => send(`file?name=${encodeURIComponent(file.name)}`, { method: "PUT", body: file }), toast, true);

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
