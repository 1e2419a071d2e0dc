// Labelling the rows that teach most, one at a time.

import { blank, button, fill, grouped, h, heading, key, latest, mark, value } from "../dom.js";
import { sentence } from "../inspector.js";
import { act, ask, now, revision } from "../server.js";

export function teach(root) {
  const [figures, card, passed] = [h("div.tiles"), h("div"), new Set()];
  let queue = [];
  let first = null; // the counts when the user began
  let shown = null; // the revision that the card is of, since confirming writes every cell on it
  fill(root, h("div.page", heading("Teach", "Correct the rows that Pumice is least sure of. It learns from each one, and looks at the whole table again."), figures, card));

  const update = latest(async () => {
    const { places, ...counts } = await ask("rows_to_label");
    if (places) [queue, first] = [places, first ?? counts];
    const tile = (name, words) => h("div.tile", h("b", grouped(counts[name])), words, h("small", first && first[name] !== counts[name] ? `${grouped(first[name])} when you began` : "\u00a0"));
    fill(figures, tile("labelled", "rows labelled"), tile("suggested", "suggestions"), tile("flagged", "flagged, with no fix"));
    if (shown !== revision()) await next(places !== null);
  });

  async function next(isSettled) {
    const at = queue.find((each) => !passed.has(each) && each < now.table.rows);
    shown = at === undefined ? null : revision();
    if (shown === null) return fill(card, blank(isSettled ? "No row is left to ask about" : "Waiting for the search for errors…"));
    const seen = shown;
    const { row, cells } = await ask("whole_row", { at });
    const truths = new Map(cells.map((each) => [each.column, each.value]));
    function leave() {
      passed.add(at);
      shown = null;
      update();
    }
    async function confirm() {
      if (seen !== revision() || passed.has(at)) return;
      passed.add(at);
      if (!(await act("correct", { at, cells: Object.fromEntries(truths) }))) passed.delete(at);
    }
    const line = ({ column, value: text, finding }) => {
      const input = h(/[\r\n]/.test(text) ? "textarea" : "input", { value: text, "aria-label": column, oninput: () => truths.set(column, input.value) });
      const take = () => truths.set(column, (input.value = finding.suggestion));
      const hint = finding && h("div.hint", mark(finding.suggestion === null ? "flagged" : "suggested"), finding.suggestion !== null && button(["Use ", value(finding.suggestion)], take), h("small", sentence(finding.reason)));
      return h("tr", h("th", column), h("td", input), h("td", hint));
    };
    fill(card, h("div.box", { onkeydown: (event) => event.key === "Enter" && event.target.matches("input") && confirm() },
      h("div.toolbar", h("b", `Row ${grouped(row ?? 0)}`), h("span.soft", "Make every cell right, then confirm."), h("span.spacer"), button("Skip", leave), button(["Confirm the row", key("↵")], confirm, "primary")),
      h("table.plain.labels", h("tbody", cells.map(line)))));
    (card.querySelector("tr:has(.hint) input") ?? card.querySelector("input"))?.focus({ preventScroll: true });
  }

  return { update };
}
