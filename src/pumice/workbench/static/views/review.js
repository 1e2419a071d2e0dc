// The findings, to accept, reject or edit one at a time or by group, from the keyboard.

import { blank, button, byId, change, counted, fill, grouped, h, hasModifier, heading, key, latest, mark, percent, turns, value } from "../dom.js";
import { decide, sentence } from "../inspector.js";
import { showCell } from "../place.js";
import { act, ask, now } from "../server.js";

const LISTED = 100;
const KEYS = { "↑ ↓": "move", "← →": "group", A: "accept", R: "reject", E: "edit", S: "accept all alike", "⇧A": "accept group", "⇧R": "reject group" };

export function review(root) {
  let overview = { groups: [] };
  let group = null;
  let list = { findings: [] };
  let cursor = 0;
  let isEditing = false;
  let loaded = null; // what the list is of; drawing it twice for one key would halve the pace
  const choice = () => ({ column: group.column, kind: group.kind });
  const isSame = (one, other, names) => names.every((name) => one?.[name] === other?.[name]);

  const update = latest(async () => {
    const asked = JSON.stringify([now.edition, now.tasks.findings?.state]);
    if (isEditing || asked === loaded) return;
    loaded = asked;
    const fresh = await ask("finding_groups");
    const place = overview.groups.findIndex((each) => isSame(each, group, ["column", "kind"]));
    const same = fresh.groups.find((each) => isSame(each, group, ["column", "kind"]));
    overview = fresh;
    group = same ?? fresh.groups[Math.max(0, Math.min(place, fresh.groups.length - 1))];
    const found = group ? await ask("findings", { choice: choice(), count: LISTED }) : { findings: [] };
    // Only now, since the user may have moved on while the answers were on their way.
    const kept = found.findings.findIndex((each) => isSame(each, list.findings[cursor], ["at", "column"]));
    list = found;
    cursor = kept >= 0 ? kept : same ? Math.max(0, Math.min(cursor, list.findings.length - 1)) : 0;
    if (!isEditing) draw();
  });

  function moveTo(at) {
    cursor = Math.max(0, Math.min(at, list.findings.length - 1));
    root.querySelectorAll(".findings tbody tr").forEach((each, own) => (each.ariaSelected = String(own === cursor)));
    follow();
  }

  function follow() {
    for (const each of root.querySelectorAll("[aria-selected=true], [aria-current=true]")) each.scrollIntoView({ block: "nearest" });
    showRow();
  }

  function choose(chosen) {
    if (!chosen) return;
    group = chosen;
    cursor = 0;
    list = { findings: [] };
    loaded = null;
    return update();
  }

  // Keys may come faster than answers, and each must act on the list as the one before left it.
  const enqueue = turns();
  const inTurn = (work) => () => enqueue(work);
  const deciding = (work) => inTurn(async () => {
    if (!list.findings[cursor]) return;
    const isDone = await work(list.findings[cursor]);
    if (!isDone) loaded = null;
    await update();
  });
  const moving = (by) => inTurn(() => moveTo(cursor + by));
  const leaping = (by) => inTurn(() => choose(overview.groups[overview.groups.indexOf(group) + by]));
  const ofGroup = (accept) => deciding(() => act("decide", { choice: choice(), accept, edition: list.edition }));
  const actions = {
    ArrowDown: moving(1), j: moving(1), ArrowUp: moving(-1), k: moving(-1),
    ArrowRight: leaping(1), ArrowLeft: leaping(-1),
    a: deciding((found) => decide(found, true)),
    r: deciding((found) => decide(found, false)),
    s: deciding(({ value, suggestion }) => suggestion !== null && act("decide", { choice: { ...choice(), value, suggestion }, accept: true })),
    A: ofGroup(true), R: ofGroup(false), e: edit,
  };

  /** The field takes the keys at once, out of sight until its turn, or the letters of a value would act as commands. */
  function edit() {
    if (!list.findings.length) return;
    const input = h("textarea.early", { rows: 1, "aria-label": "Correct value" });
    let end;
    let isErased = false;
    const isSaved = new Promise((resolve) => (end = resolve));
    input.addEventListener("keydown", (event) => {
      isErased ||= ["Backspace", "Delete"].includes(event.key);
      if (!["Enter", "Escape"].includes(event.key) || event.isComposing) return;
      event.preventDefault();
      end(event.key === "Enter");
      input.blur();
    });
    document.body.append(input);
    input.focus();
    deciding(async (found) => {
      const isOpen = document.activeElement === input;
      const isBlank = input.value === "" && !isErased;
      if (isBlank) input.value = found.suggestion ?? found.value;
      if (isOpen) {
        input.className = "";
        fill(root.querySelector("tr[aria-selected=true] .what"), value(found.value, "old"), " → ", input);
        input.focus();
        if (isBlank) input.select();
        input.addEventListener("blur", () => end(false));
      } else end(false);
      isEditing = true;
      if (await isSaved) await act("correct", { at: found.at, cells: { [found.column]: input.value } });
      isEditing = false;
    })().then(() => input.remove());
  }

  const showRow = latest(async (isOutdated) => {
    const found = list.findings[cursor];
    const row = found && (await ask("whole_row", { at: found.at }));
    if (isOutdated() || !root.isConnected) return;
    const line = (each) => h(`div.${each.column === found.column ? "own" : ""}`, h("dt", each.column), h("dd", value(each.value)));
    fill(byId("inspector"), row && [h("h3.row", `Row ${grouped(row.row ?? 0)}`, button("Show in the table", () => showCell(found.at, found.column), "link")), h("dl.record", row.cells.map(line))]);
    byId("inspector").querySelector(".own")?.scrollIntoView({ block: "nearest" });
  });

  function line(found, at) {
    const hasFix = found.suggestion !== null;
    const on = (name) => (event) => {
      event.stopPropagation();
      moveTo(at);
      actions[name]();
    };
    return h("tr", { ariaSelected: String(at === cursor), onclick: () => isEditing || moveTo(at) },
      h("td.soft.n", grouped(found.row ?? 0)),
      h("td", h("div.what", mark(hasFix ? "suggested" : "flagged"), " ", change(found.value, found.suggestion)), h("small", sentence(found.reason), found.alike > 1 && ` ${grouped(found.alike)} alike.`)),
      h("td.n", percent(hasFix ? found.suggestion_confidence : found.confidence)),
      h("td", h("div.row.end", hasFix && button("Accept", on("a")), button("Reject", on("r")), button("Edit", on("e")))));
  }

  function draw() {
    const scrolled = [...root.querySelectorAll(".scroll")].map((each) => each.scrollTop);
    const safe = () => act("decide", { choice: { damage: true }, accept: true, edition: overview.edition });
    const about = overview.log ? `This is taken for a log (${overview.log}), where the odd record is the evidence. Change it with care.` : "Nothing changes until you accept it. Your decisions teach Pumice, and are remembered.";
    const isRunning = now.tasks.findings?.state === "running";
    const item = (each) => button([h("span", h("b", each.column), h("small", each.title)), h("span.count", grouped(each.count))], inTurn(() => choose(each)), "item", { "aria-current": String(each === group) });
    fill(root, h("div.review",
      heading("Review", about, overview.safe > 0 && button(`Accept ${counted(overview.safe, "safe repair")}`, safe, "primary", { title: "Those that pumice clean makes by default" })),
      !group ? blank(isRunning ? "Looking for errors…" : "Nothing to review", !isRunning && "No cell is known to be wrong. Rules, Duplicates and Outliers may show more.") : [
        h("div.split",
          h("div.scroll.items", overview.groups.map(item)),
          h("div.pane",
            h("div.toolbar", h("b", `${group.column}: ${group.title.toLowerCase()}`), list.total > list.findings.length && h("span.soft", `the surest ${list.findings.length} of ${grouped(list.total)}`), h("span.spacer"),
              group.suggested > 0 && button(`Accept all ${grouped(group.suggested)}`, actions.A), button(`Reject all ${grouped(group.count)}`, actions.R)),
            h("div.scroll", h("table.plain.findings", h("thead", h("tr", h("th.n", "Row"), h("th", "Finding"), h("th.n", "Sure"), h("th"))), h("tbody", list.findings.map(line)))))),
        h("div.keys", Object.entries(KEYS).map(([name, words]) => h("span", key(name), words))),
      ]));
    root.querySelectorAll(".scroll").forEach((each, at) => (each.scrollTop = scrolled[at] ?? 0));
    follow();
  }

  return {
    update,
    onkey(event) {
      // Only the shift key may widen an action to its group, and not caps lock.
      const name = event.key.length > 1 ? event.key : event.shiftKey ? event.key.toUpperCase() : event.key.toLowerCase();
      if (!Object.hasOwn(actions, name) || hasModifier(event)) return;
      event.preventDefault();
      actions[name]();
    },
  };
}
