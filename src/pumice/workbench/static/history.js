// The recipe as a list: look at any step, switch it off, edit it or delete it.

import { button, byId, change, counted, fill, h, singly } from "./dom.js";
import { look, place } from "./place.js";
import { act, ask, now } from "./server.js";
import { stepDialog } from "./transform.js";

async function switchStep(entry, box) {
  const is_on = box.checked;
  if (!(await act("switch_step", { entry, is_on }))) box.checked = !is_on;
}

export function showHistory() {
  if (!now.table) return fill(byId("history"));
  const { history } = now.table;
  const current = Math.min(place.view.step ?? Infinity, history.length);
  const lookAt = (step) => look({ step: step === history.length ? null : step, filters: [], sort: null });
  let number = 0;
  const item = (each, entry) => h(`li.${each.error ? "broken" : each.is_on ? "" : "off"}`, { "aria-current": String(current === entry + 1) },
    h("input", { type: "checkbox", checked: each.is_on, "aria-label": `Run: ${each.sentence}`, title: "Switch on or off", onchange: ({ target }) => switchStep(entry, target) }),
    button([
      h("span.sentence", each.is_on && !each.error && h("b", `${++number}. `), each.sentence),
      each.error ? h("small.failed", `! Skipped. ${each.error}`) : h("small", each.is_on ? (each.edit ? change(...each.edit) : each.summary) : "Switched off", each.left > 0 && `; ${counted(each.left, "value")} left as ${each.left === 1 ? "it was" : "they were"}`),
    ], () => lookAt(entry + 1), "step", { title: "See the table after this step" }),
    button("✎", async () => stepDialog(await ask("step_at", { entry }), { entry }), "quiet", { "aria-label": `Edit: ${each.sentence}`, title: "Edit" }),
    button("×", singly(() => act("delete_step", { entry })), "quiet", { "aria-label": `Delete: ${each.sentence}`, title: "Delete" }),
  );
  const list = h("ol", h("li", { "aria-current": String(current === 0) }, button("The file as it was read", () => lookAt(0), "step")), history.map(item));
  const scrolled = byId("history").querySelector("ol");
  const top = scrolled?.children.length === list.children.length ? scrolled.scrollTop : 1e6;
  fill(byId("history"), h("h3", "History"), list, !history.length && h("p.soft", "Each change becomes a step here. You can undo it, edit it, or replay it on next month's file."));
  list.scrollTop = top;
}
