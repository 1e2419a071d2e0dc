// Outliers on a plot, each with its reason, and what they have in common.

import { blank, button, counted, field, fill, grouped, h, heading, percent, select } from "../dom.js";
import { sentence } from "../inspector.js";
import { showCell, showOnly } from "../place.js";
import { studying } from "./study.js";

const METHODS = [["ensemble", "Whole rows"], ["isolation", "Whole rows, by isolation"], ["density", "Whole rows, by density"], ["mad", "Each column, by the median"], ["iqr", "Each column, by quartiles"]];
const [WIDTH, HEIGHT, LEFT, BOTTOM, MARGIN] = [900, 340, 78, 30, 14];

/** From a value to a pixel between `from` and `to`, with round ticks. */
function scale({ values, scale: kind }, from, to) {
  const known = values.filter((each) => each !== null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const span = high - low || 1;
  const rough = 10 ** Math.floor(Math.log10(span / 4));
  const step = [1, 2, 5, 10].map((each) => each * rough).find((each) => span / each <= 7);
  const ticks = Array.from({ length: 8 }, (_, at) => (Math.ceil(low / step) + at) * step).filter((each) => each <= high);
  const label = (each) => (kind === "moment" ? new Date(each).toISOString().slice(span > 6e8 ? 0 : 5, span > 6e8 ? 10 : 16).replace("T", " ") : each.toLocaleString("en-US", { notation: Math.abs(each) >= 1e7 ? "compact" : "standard", maximumSignificantDigits: 6 }));
  return { at: (each) => from + ((each - low) / span) * (to - from), ticks, label };
}

function plot({ across, up, is_outlier, strangest }, choose) {
  const [x, y] = [scale(across, LEFT + MARGIN, WIDTH - 3 * MARGIN), scale(up, HEIGHT - BOTTOM - MARGIN, MARGIN)];
  const point = (isOutlier, at) => {
    if (across.values[at] === null || up.values[at] === null) return null;
    const [cx, cy] = [x.at(across.values[at]), y.at(up.values[at])];
    if (!isOutlier) return h("svg:circle", { cx, cy, r: 2.5 });
    return h("svg:path.outlier", { d: `M${cx} ${cy - 6}l6 10h-12z`, "data-at": at, onclick: () => choose(at, true) }, strangest[at] && h("svg:title", `Row ${strangest[at].row}: ${strangest[at].outlier_reason}`));
  };
  return h("svg:svg.plot", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${up.column ?? "Score"} by ${across.column ?? "row"}` },
    y.ticks.map((each) => [h("svg:line", { x1: LEFT, x2: WIDTH, y1: y.at(each), y2: y.at(each) }), h("svg:text", { x: LEFT - 8, y: y.at(each) + 4, "text-anchor": "end" }, y.label(each))]),
    x.ticks.map((each) => h("svg:text", { x: x.at(each), y: HEIGHT - 10, "text-anchor": "middle" }, x.label(each))),
    is_outlier.map(point).reverse());
}

export function outliers(root) {
  const [body, asked] = [h("div"), { method: "ensemble" }];
  const set = (name) => (chosen) => {
    asked[name] = chosen;
    update();
  };
  fill(root, h("div.page", heading("Outliers", "Rows that are unlike the rest. Strange is not wrong, so nothing here is changed.", field("Judge", select("Judge", METHODS, asked.method, set("method")))), body));
  const update = studying(body, "strange_rows", () => asked, (found) => {
    const choose = (at, scrolls) => {
      for (const each of body.querySelectorAll("[data-at]")) each.classList.toggle("chosen", each.dataset.at === String(at));
      if (scrolls) body.querySelector("tr.chosen")?.scrollIntoView({ block: "nearest" });
    };
    const axis = (label, name, otherwise) => h("label.row", label, select(label, [["", otherwise], ...found.axes], found[name].column ?? "", set(name)));
    const line = (each, at) => h("tr", { "data-at": at, onclick: () => choose(at) },
      h("td.soft.n", grouped(each.row ?? 0)), h("td", sentence(each.outlier_reason)), h("td.n", each.outlier_score.toFixed(1)), h("td.n", button("Show", () => showCell(each.at, found.up.column), "link")));
    const common = ({ items, support, risk_ratio }) => h("li", h("b", items.join(" and ")), `: ${percent(support)} of the outliers, `, risk_ratio === null ? "and no other row is one" : `${risk_ratio.toFixed(1)} times as likely to be one`);
    return [
      h("div.box", h("div.toolbar", h("b.failed", `▲ ${counted(found.total, "outlier")}`), h("span.soft", "● other rows"), h("span.spacer"), axis("Up", "up", "the score"), axis("Across", "across", "the row's place")), plot(found, choose)),
      found.explanations.length > 0 && [h("h3", "What they have in common"), h("ul.notes", found.explanations.map(common))],
      !found.total ? blank("No row stands out") : [
        h("h3.row", "The strangest", h("span.spacer"), button("Show all in the table", () => showOnly({ kind: "outlier", text: asked.method }))),
        h("div.box.scroll.short", h("table.plain", h("thead", h("tr", h("th.n", "Row"), h("th", "Reason"), h("th.n", "Score"), h("th"))), h("tbody", found.strangest.map(line)))),
      ],
    ];
  });
  return { update };
}
