// The graph of columns that others give, and the choice of which go.

import { blank, button, counted, fill, flip, h, heading } from "../dom.js";
import { act } from "../server.js";
import { studying } from "./study.js";

const [LINE, GAP] = [40, 140];
const sourcesOf = ({ inputs, kind }) => (inputs.length ? inputs : [kind === "empty" ? "(nothing)" : "(one value)"]);

function graph(found, onchange) {
  const names = [...new Set(found.flatMap(sourcesOf))];
  const removals = found.toSorted((one, other) => names.indexOf(sourcesOf(one)[0]) - names.indexOf(sourcesOf(other)[0]));
  // Each source stands level with the first column that it gives, or as near below as there is room.
  let last = -1;
  const lines = new Map(names.map((name) => [name, (last = Math.max(last + 1, removals.findIndex((each) => sourcesOf(each).includes(name))))]));
  const edge = (each, at) => sourcesOf(each).map((name) => {
    const [from, to] = [(lines.get(name) + 0.5) * LINE, (at + 0.5) * LINE];
    return h("svg:path", { d: `M0 ${from}C${GAP / 2} ${from} ${GAP / 2} ${to} ${GAP - 2} ${to}m-7 -4l7 4l-7 4` });
  });
  const node = ({ column, reason }) => h("label.node", h("input", { type: "checkbox", checked: true, onchange: () => onchange(column) }), h("b", column), h("span.soft", { title: reason }, reason));
  return h("div.graph",
    h("div.sources", names.map((name) => h("div.node", { title: name, style: { top: `${lines.get(name) * LINE}px` } }, h("b", name)))),
    h("svg:svg", { width: GAP, height: Math.max(last + 1, removals.length) * LINE, "aria-hidden": "true" }, removals.map(edge)),
    h("div.givens", removals.map(node)));
}

export function redundancy(root) {
  const body = h("div");
  fill(root, h("div.page", heading("Redundancy", "Columns that say nothing new, because they follow from others. The run folder keeps the original."), body));
  const update = studying(body, "redundancy", () => ({}), ({ removals, picture }) => {
    if (!removals.length) return blank("No column is redundant");
    const going = new Set(removals.map((each) => each.column));
    const remove = button("", () => act("remove_redundant", { columns: [...going] }), "primary");
    const recount = () => Object.assign(remove, { textContent: `Remove ${counted(going.size, "column")}`, disabled: !going.size });
    function changed(column) {
      flip(going, column);
      recount();
    }
    const tickAll = (wanted) => () => body.querySelectorAll(".givens input").forEach((box) => box.checked === wanted || box.click());
    recount();
    return [
      h("div.box", h("div.toolbar.stuck", h("b", "What follows from what"), h("span.soft", "Untick a column to keep it."), h("span.spacer"), button("Tick all", tickAll(true)), button("Tick none", tickAll(false)), remove), graph(removals, changed)),
      h("details", h("summary", "All columns, by sub-table"), h("div.box.scroll", h("img", { alt: "The graph of all columns", src: `data:image/svg+xml,${encodeURIComponent(picture)}` }))),
    ];
  });
  return { update };
}
