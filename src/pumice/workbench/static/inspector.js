// The panel beside the grid: the story of a cell, or a column's values to filter by.

import { button, byId, change, counted, fill, grouped, h, key, latest, mark, percent, singly, value } from "./dom.js";
import { place, toggle } from "./place.js";
import { act, ask } from "./server.js";

const sureness = (found) => (found.suggestion === null ? `${percent(found.confidence)} sure that it is wrong` : `${percent(found.suggestion_confidence)} sure`);
export const sentence = (text) => `${text}.`; // with no capital, since it may start with a column's name

/** It names what the user saw, so a finding that has changed meanwhile is not decided. */
export const decide = ({ at, column, value, suggestion }, accept) => act("decide", { choice: { at, column, value, suggestion }, accept });

export function welcome() {
  const line = (kind, text) => h("p.row", mark(kind), text);
  fill(byId("inspector"),
    h("h3", "Start here"),
    h("p.soft", "Click a cell for its reason and suggestion, a column's name for its values, or a bar to filter. The ▾ of a column has its transformations."),
    line("suggested", "has a suggestion"), line("flagged", "looks wrong"), line("changed", "was changed by a step"));
}

export function showCellPanel({ at, column }, { row, value: text, finding, changes }, edit) {
  const isLatest = place.view.step === null;
  const hasFix = finding && finding.suggestion !== null;
  fill(byId("inspector"),
    h("h3", column, h("span.soft", ` · row ${row === null ? "new" : grouped(row)}`)),
    h("div.whole", value(text)),
    finding && h(`div.card.${hasFix ? "suggested" : "flagged"}`,
      h("p.row", mark(hasFix ? "suggested" : "flagged"), h("b", hasFix ? "Suggestion" : "Looks wrong"), h("span.soft", sureness(finding))),
      hasFix && h("p", change(finding.value, finding.suggestion)),
      h("p", sentence(finding.reason)),
      h("div.row", hasFix && button(["Accept", key("A")], () => decide(finding, true), "primary"), button(["Reject", key("R")], () => decide(finding, false)))),
    changes.map((each) => h("div.card.changed",
      h("p.row", mark("changed"), h("b", `Step ${each.number}`)), h("p", change(each.old, each.new)), h("p.soft", each.reason ? sentence(each.reason) : each.step))),
    h("div.row.wrap",
      isLatest && button(["Edit", key("↵")], edit),
      button("Rows with this value", () => toggle({ kind: "values", column, values: [text] })),
      isLatest && button("Remove the row", singly(() => act("remove_row", { at })))));
}

/** Gives the function that brings the panel up to date. */
export function showColumnPanel(column) {
  const [facts, list] = [h("div"), h("div.facet")];
  const search = h("input", { type: "search", placeholder: "Find a value", "aria-label": "Find a value", oninput: () => update() });
  const containing = button("Filter by this text", () => search.value && toggle({ kind: "contains", column, text: search.value }), "link");
  fill(byId("inspector"), h("h3", column), facts, h("div.row", search, containing), list);
  const update = latest(async (isOutdated) => {
    const { view } = place;
    const [about, facet] = await Promise.all([ask("header", { column, step: view.step }), ask("facet", { column, view, containing: search.value })]);
    if (isOutdated()) return;
    const only = (kind, count, words) => count > 0 && button(`${grouped(count)} ${words}`, () => toggle({ kind, column }), "pill");
    fill(facts,
      h("p.soft", `${about.type} · ${counted(about.distinct, "distinct value")}`),
      about.structures.map((each) => h("p.structure", h("code", each.structure), h("span.soft", percent(each.share)))),
      about.bins.length > 0 && h("p.soft", `From ${about.quantiles.min} to ${about.quantiles.max}; median ${about.quantiles.median}`),
      h("div.row.wrap", only("missing", about.missing, "missing"), only("misfit", about.misfits, "of another type")));
    const own = view.filters.find((each) => each.kind === "values" && each.column === column) ?? { kind: "values", column, values: [] };
    const tick = (text) => toggle({ ...own, values: own.values.includes(text) ? own.values.filter((other) => other !== text) : [...own.values, text] });
    const focused = [...list.querySelectorAll("input")].indexOf(document.activeElement);
    fill(list,
      facet.values.map((each) => h("label", { style: { "--share": `${(100 * each.count) / facet.values[0].count}%` } },
        h("input", { type: "checkbox", checked: own.values.includes(each.value), onchange: () => tick(each.value) }), value(each.value), h("span.soft", grouped(each.count)))),
      facet.distinct > facet.values.length && h("p.soft", `and ${grouped(facet.distinct - facet.values.length)} rarer ones`));
    list.querySelectorAll("input")[focused]?.focus();
  });
  return update;
}
