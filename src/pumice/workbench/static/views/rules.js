// Rules: those that the table suggests, the user's own, and the rows that break them.

import { blank, button, counted, fill, grouped, h, heading, latest, percent, table, value } from "../dom.js";
import { showOnly } from "../place.js";
import { act, ask, revision } from "../server.js";
import { studying } from "./study.js";

const EXAMPLES = ["zip -> city", "unique id", "required name", "age between 0 and 120", 'status in ("open", "closed")', "never a.end < a.start"];

/** A rule with its actions, and its violations below it on request. */
function line(rule, facts, ...actions) {
  const detail = h("div.detail");
  const show = async () => {
    if (detail.childElementCount) return fill(detail);
    const { rows, fault, columns, examples, conflicts } = await ask("violations", { rule });
    const hasPairs = conflicts.some(Boolean);
    fill(detail, !rows ? h("p.soft", fault ?? "✓ No row breaks it.") : [
      h("p.row", h("b", `${counted(rows, "row")} in a violation.`), button("Show them in the table", () => showOnly({ kind: "rule", text: rule }, hasPairs ? columns[0] : null), "link")),
      table(["Row", ...columns, hasPairs ? "Conflicts" : ""], examples.map(([row, ...cells], at) => [h("span.soft", row), ...cells.map((text) => value(text)), hasPairs && grouped(conflicts[at])])),
    ]);
  };
  return h("div.rule", h("div.row", h("code", rule), facts, button("Violations", show), actions), detail);
}

export function rules(root) {
  const [own, proposed, problem] = [h("div"), h("div"), h("p.failed", { role: "alert" })];
  const verdict = (label, rule, approve) => button(label, () => act("decide_rule", { rule, approve }));
  async function add() {
    fill(problem);
    if (await act("decide_rule", { rule: input.value, approve: true }, (text) => fill(problem, `! ${text}`))) input.value = "";
  }
  const input = h("input.code", { placeholder: "Write a rule", "aria-label": "Write a rule", onkeydown: (event) => event.key === "Enter" && add() });
  fill(root, h("div.page",
    heading("Rules", "An approved rule guides the search for errors, and can check next month's file."),
    h("div.row", input, button("Add the rule", add, "primary")),
    h("p.soft.examples", "Such as ", EXAMPLES.map((each) => h("code", each))),
    problem, own, h("h3", "Found in this table"), proposed));

  let drawn;
  const showOwn = latest(async () => {
    if (drawn === revision()) return;
    drawn = revision();
    const facts = ({ error, rows, fault }) => (error || fault || rows ? h("span.failed", `! ${error ?? fault ?? `${counted(rows, "row")} in a violation`}`) : h("span.good", "✓ holds"));
    const approved = await ask("approved_rules");
    fill(own, approved.length > 0 && [h("h3", "Your rules"), h("div.box", approved.map((each) => line(each.rule, facts(each), verdict("Remove", each.rule, false))))]);
  });
  const showProposed = studying(proposed, "proposed_rules", () => ({}), ({ rules: found }) => {
    const facts = ({ support, confidence }) => h("span.soft", [confidence !== null && `holds for ${percent(confidence)}`, support !== null && counted(support, "row")].filter(Boolean).join(" of "));
    return found.length ? h("div.box", found.map((each) => line(each.rule, facts(each), verdict("Approve", each.rule, true), verdict("Reject", each.rule, false)))) : blank("No rule stands out from chance");
  });
  return { update: () => Promise.all([showOwn(), showProposed()]) };
}
