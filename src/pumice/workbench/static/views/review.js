// The findings, to accept, reject or edit one at a time or by group, from the keyboard.

import { blank, button, byId, change, counted, fill, grouped, h, hasModifier, heading, key, latest, mark, percent, value } from "../dom.js";
import { decide, sentence } from "../inspector.js";
import { showCell } from "../place.js";
import { act, ask, now } from "../server.js";

const KEYS = { "↑ ↓": "move", "← →": "group", A: "accept", R: "reject", E: "edit", S: "accept all alike", "⇧A": "accept group", "⇧R": "reject group" };

export function review(root) {
  let [overview, group, list, cursor] = [{ groups: [] }, null, { findings: [] }, 0];
  let turn = Promise.resolve();
  let isEditing = false;
  const choice = () => ({ column: group.column, kind: group.kind });
  const isSame = (one, other, names) => names.every((name) => one?.[name] === other?.[name]);

  const update = latest(async () => {
    if (isEditing) return;
    const [before, place] = [list.findings[cursor], overview.groups.findIndex((each) => isSame(each, group, ["column", "kind"]))];
    overview = await ask("finding_groups");
    const same = overview.groups.find((each) => isSame(each, group, ["column", "kind"]));
    group = same ?? overview.groups[Math.max(0, Math.min(place, overview.groups.length - 1))];
    list = group ? await ask("findings", { choice: choice() }) : { findings: [] };
    const kept = list.findings.findIndex((each) => isSame(each, before, ["at", "column"]));
    cursor = kept >= 0 ? kept : same ? Math.min(cursor, list.findings.length - 1) : 0;
    if (!isEditing) draw();
  });

  // Keys may come faster than answers, and each must act on the list as the one before left it.
  const inTurn = (work) => () => (turn = turn.then(work).catch(reportError));
  const deciding = (work) => inTurn(async () => list.findings[cursor] && (await work(list.findings[cursor]), await update()));
  const moving = (by) => inTurn(() => ((cursor = Math.max(0, Math.min(cursor + by, list.findings.length - 1))), draw()));
  const choose = (chosen) => ((group = chosen ?? group), (cursor = 0), (list = { findings: [] }), update());
  const ofGroup = (accept) => deciding(() => act("decide", { choice: choice(), accept, edition: list.edition }));
  const actions = {
    ArrowDown: moving(1), j: moving(1), ArrowUp: moving(-1), k: moving(-1),
    ArrowRight: inTurn(() => choose(overview.groups[overview.groups.indexOf(group) + 1])),
    ArrowLeft: inTurn(() => choose(overview.groups[overview.groups.indexOf(group) - 1])),
    a: deciding((found) => decide(found, true)),
    r: deciding((found) => decide(found, false)),
    s: deciding(({ value, suggestion }) => suggestion !== null && act("decide", { choice: { ...choice(), value, suggestion }, accept: true })),
    A: ofGroup(true), R: ofGroup(false), e: inTurn(edit),
  };

  function edit() {
    const found = list.findings[cursor];
    if (!found) return;
    const end = () => ((isEditing = false), update());
    const input = h("textarea", { value: found.suggestion ?? found.value, rows: 1, "aria-label": "Correct value", onblur: end, onkeydown(event) {
      if (event.key === "Enter") event.preventDefault(), act("correct", { at: found.at, cells: { [found.column]: input.value } });
      if (["Enter", "Escape"].includes(event.key)) input.blur();
    } });
    isEditing = true;
    fill(root.querySelector("tr[aria-selected=true] .what"), value(found.value, "old"), " → ", input);
    input.focus();
    input.select();
  }

  const showRow = latest(async (isOutdated) => {
    const found = list.findings[cursor];
    const row = found && (await ask("whole_row", { at: found.at }));
    if (isOutdated() || !root.querySelector(".review")) return;
    const line = (each) => h(`div.${each.column === found.column ? "own" : ""}`, h("dt", each.column), h("dd", value(each.value)));
    fill(byId("inspector"), row && [h("h3.row", `Row ${grouped(row.row ?? 0)}`, button("Show in the table", () => showCell(found.at, found.column), "link")), h("dl.record", row.cells.map(line))]);
    byId("inspector").querySelector(".own")?.scrollIntoView({ block: "nearest" });
  });

  function line(found, at) {
    const hasFix = found.suggestion !== null;
    const on = (name) => (event) => (event.stopPropagation(), (cursor = at), draw(), actions[name]());
    return h("tr", { ariaSelected: String(at === cursor), onclick: () => isEditing || ((cursor = at), draw()) },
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
    for (const each of root.querySelectorAll("[aria-selected=true], [aria-current=true]")) each.scrollIntoView({ block: "nearest" });
    showRow();
  }

  return {
    update,
    onkey(event) {
      // Only the shift key may widen an action to its group, and not caps lock.
      const name = event.key.length > 1 ? event.key : event.shiftKey ? event.key.toUpperCase() : event.key.toLowerCase();
      if (Object.hasOwn(actions, name) && !hasModifier(event)) event.preventDefault(), actions[name]();
    },
  };
}
