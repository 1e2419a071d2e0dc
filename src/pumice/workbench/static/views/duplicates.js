// Duplicates side by side, and the pairs whose answers teach most.

import { blank, button, counted, fill, grouped, h, hasModifier, heading, key, percent, value } from "../dom.js";
import { act, now } from "../server.js";
import { studying } from "./study.js";

const PAGE = 10;
const ALL_COLUMNS = 20; // of more, only those that differ or are evidence
const answer = (pairs, is_same) => act("answer_pairs", { pairs, is_same });

function sideBySide({ places, rows, bits }, apart) {
  const weights = new Map(Object.entries(bits));
  const line = (name, at) => {
    const texts = rows.map((row) => row[at + 1]);
    const weight = weights.get(name) ?? 0;
    const differs = new Set(texts).size > 1;
    const isTelling = now.table.columns.length <= ALL_COLUMNS || differs || Math.abs(weight) >= 0.5;
    return texts.some(Boolean) && isTelling && h(`tr.${differs ? "differs" : ""}`, h("th", differs && h("span", { title: "They differ" }, "≠ "), name), texts.map((text) => h("td", value(text))),
      h("td.soft.n", Math.abs(weight) >= 0.5 && `${Math.abs(weight).toFixed(0)} ${weight > 0 ? "for" : "against"}`));
  };
  const head = (row, at) => h("th", `Row ${grouped(row[0] ?? 0)} `, apart && places.length > 2 && button("Not this one", () => apart(places[at]), "link"));
  return h("div.scroll.tall", h("table.plain.sides", h("thead", h("tr", h("th"), rows.map(head), h("th.n", { title: "In bits, for the first two rows" }, "Evidence"))), h("tbody", now.table.columns.map(line))));
}

function cluster(each) {
  const { places, size, is_confirmed } = each;
  const apart = (own) => answer(places.filter((other) => other !== own).map((other) => [own, other]), false);
  const everyPair = places.flatMap((one, at) => places.slice(at + 1).map((other) => [one, other]));
  return h("div.box",
    h("div.toolbar", h("b", counted(size, "row")), size > places.length && h("span.soft", `the first ${places.length} are shown`), h("span.spacer"),
      is_confirmed ? h("span.good", "✓ Confirmed") : button("The same", () => answer(places.slice(1).map((other) => [places[0], other]), true)),
      button(size > 2 ? "All different" : "Different", () => answer(everyPair, false))),
    sideBySide(each, apart));
}

export function duplicates(root) {
  const [body, actions] = [h("div"), h("div.row")];
  let [start, asked] = [0, null];
  fill(root, h("div.page", heading("Duplicates", "Rows that seem to stand for one thing. Your answers bind the clusters and train the model.", actions), body));
  const turn = (by) => () => {
    start += by;
    update();
    root.firstChild.scrollTo(0, 0);
  };
  const update = studying(body, "duplicates", () => ({ start }), (found) => {
    if (start && start >= found.total) turn(-PAGE)();
    [asked] = found.pairs;
    const merge = (only_confirmed) => () => act("merge_duplicates", { only_confirmed });
    fill(actions, found.has_confirmed && button("Merge only the confirmed", merge(true)), found.total > 0 && button(`Merge ${counted(found.total, "cluster")}`, merge(false), "primary"));
    return [
      found.notes.map((note) => h("p.caution", `! ${note}`)),
      asked && [h("h3", "The pair that teaches most"), h("div.box.asked",
        h("div.toolbar", h("b", "Are these the same?"), h("span.soft", `${percent(asked.chance)} likely · ${grouped(found.answered)} answered`), h("span.spacer"),
          button(["Yes", key("Y")], () => answer([asked.places], true)), button(["No", key("N")], () => answer([asked.places], false))),
        sideBySide(asked))],
      !found.total ? blank("No duplicates were found") : [
        h("h3.row", `${counted(found.total, "cluster")}, with ${counted(found.extra, "row")} too many`, h("span.spacer"),
          found.total > PAGE && [h("span.soft", `${start + 1} to ${start + found.clusters.length}`), button("Previous", turn(-PAGE), "", { disabled: !start }), button("Next", turn(PAGE), "", { disabled: start + PAGE >= found.total })]),
        found.clusters.map(cluster),
      ],
    ];
  });
  return {
    update,
    onkey(event) {
      if (!asked || body.inert || hasModifier(event) || !["y", "n"].includes(event.key)) return;
      answer([asked.places], event.key === "y");
      asked = null;
    },
  };
}
