// Clusters of one column's values, to merge member by member.

import { blank, button, counted, field, fill, grouped, h, heading, select, value } from "../dom.js";
import { go, place } from "../place.js";
import { act, now } from "../server.js";
import { studying } from "./study.js";

const METHODS = [["spelling", "Case and punctuation"], ["fingerprint", "The same words"], ["ngram", "The same letter pairs"], ["edit", "One slip apart"], ["phonetic", "Sound alike"]];

export function spellings(root) {
  const [body, choices] = [h("div"), h("div.row")];
  let method = "spelling";
  const column = () => (now.table.columns.includes(place.column) ? place.column : now.table.columns[0]);
  fill(root, h("div.page", heading("Spellings", "Values of one column that may be the same thing. Tick those that are, and say how to write it.", choices), body));

  const update = studying(body, "spellings", () => ({ column: column(), method }), ({ clusters, total }) => {
    if (!total) return blank(`No clusters in ${column()}`, "Try a looser likeness, or another column.");
    const ticks = [];
    const values = () => ticks.filter(({ box, text, cluster }) => box.checked && text !== cluster.new).map(({ text, cluster }) => [text, cluster.new]);
    const merge = button("", () => act("add_step", { step: { step: "cluster_values", column: column(), method, values: Object.fromEntries(values()) } }), "primary");
    const recount = () => Object.assign(merge, { textContent: `Replace ${counted(values().length, "value")}`, disabled: !values().length });
    function tickAll(own, checked) {
      for (const { box } of own) box.checked = checked;
      recount();
    }
    const line = (cluster) => {
      const input = h("input", { value: cluster.new, "aria-label": `Write ${cluster.new} as`, oninput: () => writeAs(input.value) });
      function writeAs(text) {
        cluster.new = text;
        if (input.value !== text) input.value = text;
        recount();
      }
      const member = ({ value: text, count }) => {
        // Only the strictest likeness is safe to take unseen.
        const box = h("input", { type: "checkbox", checked: method === "spelling", onchange: recount });
        ticks.push({ box, text, cluster });
        return h("div.row", h("label.tick", box, value(text)), h("span.soft", grouped(count)), button("use", () => writeAs(text), "link", { title: "Write it this way" }));
      };
      const own = () => ticks.filter((each) => each.cluster === cluster);
      return h("tr", h("td", cluster.members.map(member)), h("td", input), h("td.n", button("Tick all", () => tickAll(own(), true), "link"), " ", button("none", () => tickAll(own(), false), "link")));
    };
    const lines = clusters.map(line);
    recount();
    return h("div.box",
      h("div.toolbar.stuck", h("b", counted(total, "cluster")), total > clusters.length && h("span.soft", `the largest ${clusters.length} are shown`), h("span.spacer"), button("Tick every value", () => tickAll(ticks, true)), button("Tick none", () => tickAll(ticks, false)), merge),
      h("table.plain.spellings", h("thead", h("tr", h("th", "Values, and their rows"), h("th", "Write as"), h("th"))), h("tbody", lines)));
  });
  function setMethod(name) {
    method = name;
    update();
  }
  return {
    update() {
      if (!choices.contains(document.activeElement)) fill(choices,
        field("Column", select("Column", now.table.columns, column(), (name) => go("Spellings", { column: name }))),
        field("Likeness", select("Likeness", METHODS, method, setMethod)));
      update();
    },
  };
}
