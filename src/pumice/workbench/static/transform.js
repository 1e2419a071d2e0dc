// Steps with a preview of before and after: from a form, or from examples.

import { button, counted, dialog, field, fill, grouped, h, latest, select, table, value } from "./dom.js";
import { form } from "./forms.js";
import { place } from "./place.js";
import { act, ask, now } from "./server.js";

let forms;
const schemas = () => (forms ??= ask("step_forms"));
const TITLES = { ips: "IP addresses", urls: "URLs", emails: "E-mail addresses", remove: "Remove rows", select: "Keep rows", drop: "Drop columns", keep: "Keep columns", add: "Add a column", format: "Find and replace", view: "SQL" };
const titled = (name) => TITLES[name] ?? name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

function sideBySide({ before, after, places, removes }) {
  const cells = ([, ...texts]) => texts.map((text) => value(text));
  const own = (part) => table(["Row", ...part.columns], part.rows.map((row) => [h("span.soft", row[0]), ...cells(row)]));
  if (!places) return [h("h4", removes ? "Rows that go" : "Before"), own(before), h("h4", "After"), own(after)];
  const fresh = (at) => after.rows[at].slice(1).map((text, place) => {
    const old = before.columns.indexOf(after.columns[place]);
    return value(text, old < 0 || before.rows[at][old + 1] !== text ? "new" : "");
  });
  const names = (title, part) => part.columns.map((name, at) => [h("small", at ? "\u00a0" : title), name]);
  return table(["", ...names("Before", before), "", ...names("After", after)], before.rows.map((row, at) => [h("span.soft", row[0]), ...cells(row), h("span.soft", "→"), ...fresh(at)]));
}

function account({ sentence, summary, tried, left, problems }) {
  return [
    h("p", h("b", sentence), " ", h("span.soft", summary, tried && ` (tried on the first ${grouped(tried)} rows)`)),
    left > 0 && h("p.caution", `! ${counted(left, "value")} left as ${left === 1 ? "it is" : "they are"}: `, problems.map((each) => [value(each.value), ` (${each.reason}) `])),
  ];
}

/** `make` gives the step as the user has set it so far, or null. */
function trying(title, controls, make, { entry, draw = (seen) => sideBySide(seen), places = [], body = h("div"), hint = "" } = {}) {
  const said = h("div.said", { "aria-live": "polite" });
  function fail(text) {
    fill(said, h("p.caution", `! ${text}`));
    body.classList.add("stale");
  }
  let step = null;
  const tryOut = latest(async (isOutdated) => {
    try {
      const made = await make();
      const seen = made && (await ask("preview", { step: made, entry, places }));
      if (isOutdated()) return;
      step = made;
      fill(said, seen ? account(seen) : h("p.soft", hint));
      body.classList.remove("stale");
      const drawn = seen && draw(seen);
      if (drawn) fill(body, drawn);
    } catch (error) {
      if (!isOutdated()) fail(error.message);
    }
    if (!isOutdated()) apply.disabled = !step;
  });
  let tried;
  function changed() {
    step = null;
    tried = tryOut();
  }
  const submit = async () => {
    await tried;
    if (!step || controls.querySelector(":invalid") || apply.ariaBusy) return;
    apply.ariaBusy = "true";
    if (await act(entry === undefined ? "add_step" : "edit_step", { step, entry }, fail)) box.close();
    apply.ariaBusy = null;
  };
  const apply = button("Apply", submit, "primary", { disabled: true });
  const isFiltered = entry === undefined && (place.view.filters.length > 0 || place.view.search);
  const box = dialog(title, h("div.trying", controls, h("div.preview", said, body)), [apply], "wide");
  if (isFiltered) box.querySelector(".actions").prepend(h("span.caution", "! A step changes all rows, also those that your filters hide."));
  box.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("input")) submit();
  });
  changed();
  return changed;
}

export async function stepDialog(step, { entry, title = titled(step.step), first = [] } = {}) {
  const schema = (await schemas())[step.step];
  if (!schema) throw new Error("This step needs another file. Edit it in recipe.yaml.");
  const columns = entry === undefined ? now.table.columns : (await ask("page", { view: { step: entry }, count: 0 })).columns;
  const controls = form(schema, step, columns, first, () => changed());
  const lacksRows = () => ["select", "remove"].includes(step.step) && !step.where && !step.rows;
  const isComplete = () => (schema.required ?? []).every((name) => name in step) && !lacksRows();
  const changed = trying(title, controls, () => (isComplete() ? structuredClone(step) : null), { entry, hint: "Fill in the fields to see the result." });
  [...controls.querySelectorAll(":scope > label > input:not([type=checkbox]), .entries input")].find((input) => !input.value)?.focus();
}

export async function anyStep() {
  const item = (name) => [titled(name), () => stepDialog({ step: name })];
  const names = Object.keys(await schemas()).filter((name) => !["fill", "edit", "match"].includes(name));
  names.sort((one, other) => titled(one).localeCompare(titled(other)));
  const third = Math.ceil(names.length / 3);
  return Object.fromEntries([0, 1, 2].map((at) => ["Steps".repeat(!at) + "\u00a0".repeat(at), names.slice(at * third, (at + 1) * third).map(item)]));
}

const unused = (name) => (now.table.columns.includes(name) ? unused(`${name}_`) : name);

/** The first rows that the grid shows, with some columns around the chosen one. */
async function sampleRows(column, width) {
  const left = Math.max(0, now.table.columns.indexOf(column) - Math.floor(width / 2));
  const { rows } = await ask("page", { view: place.view, count: 12, left, width });
  if (!rows.length) throw new Error("There are no rows to give examples for.");
  return { rows, names: now.table.columns.slice(left, left + width) };
}

export async function fillByExample(column) {
  const { rows, names } = await sampleRows(column, 5);
  const given = { into: unused("new"), examples: {}, using: [] };
  function set(name, value) {
    given[name] = value;
    changed();
  }
  function typed(at, text) {
    if (text) given.examples[at] = text;
    else delete given.examples[at];
    for (const input of inputs) input.placeholder = "";
    changed();
  }
  function toNext(event) {
    if (event.key !== "Enter") return;
    event.stopPropagation();
    inputs[inputs.indexOf(event.target) + 1]?.focus();
  }
  const inputs = rows.map(({ at, row }) => h("input.example", { "aria-label": `New cell of row ${row}`, oninput: ({ target }) => typed(at, target.value), onkeydown: toNext }));
  const controls = h("div.form",
    field("New column", h("input", { value: given.into, oninput: ({ target }) => set("into", target.value) })),
    field("Made from", select("Made from", [["", "any columns"], ...now.table.columns], "", (name) => set("using", name ? [name] : []))),
    h("p.soft", "Type two cells, and the rest is filled in. Where a cell is wrong or stays empty, type that one too."));
  const body = h("div.typed", table(["", ...names, "New column"], rows.map((each, at) => [h("span.soft", each.row), ...each.cells.map((text) => value(text)), inputs[at]])));
  const draw = ({ after }) => after.rows.forEach(([, text], at) => (inputs[at].placeholder = text ?? ""));
  const make = () => (given.into && Object.keys(given.examples).length ? ask("learn", given) : null);
  const changed = trying("New column by example", controls, make, { body, draw, places: rows.map(({ at }) => at), hint: "Type what the new column should hold." });
  inputs[0].focus();
}

export async function splitByExample(column) {
  const wholes = [...new Set((await sampleRows(column, 1)).rows.map(({ cells }) => cells[0]).filter(Boolean))];
  const examples = [[wholes[0] ?? "", "", ""]];
  const [step, names] = [{ step: "split", column }, []];
  const controls = h("div.form");
  const part = (at) => `${column}_${at + 1}`;
  function set(own, key, value) {
    own[key] = value;
    changed();
  }
  function addPart() {
    for (const own of examples) own.push("");
    draw();
    changed();
  }
  function addExample() {
    examples.push(examples[0].map((_, at) => (at ? "" : wholes[examples.length] ?? "")));
    draw();
  }
  const input = (own, at, label, placeholder) => h("input", { "aria-label": label, placeholder, value: own[at] ?? "", oninput: ({ target }) => set(own, at, target.value) });
  function example(own, number) {
    const title = `Example ${number + 1}`;
    const one = (_, at) => (at ? input(own, at, `${title}, part ${at}`, `Part ${at}`) : input(own, at, title, "A whole value"));
    return h("div.field", h("span", title), own.map(one));
  }
  const draw = () => fill(controls,
    examples.map(example),
    h("div.row", button("Add a part", addPart, "link"), button("Add an example", addExample, "link")),
    h("div.field", h("span", "Names of the parts"), examples[0].slice(1).map((_, at) => input(names, at, `Name ${at + 1}`, part(at)))),
    h("label.tick", h("input", { type: "checkbox", checked: step.keep, onchange: ({ target }) => set(step, "keep", target.checked) }), "Keep the column"));
  const make = () => {
    const example = structuredClone(examples.filter((own) => own.every(Boolean)));
    return example.length ? { ...step, example, into: example[0].slice(1).map((_, at) => names[at] || part(at)) } : null;
  };
  const changed = trying(`Split ${column} by example`, draw(), make, { hint: "Type the parts that the example should split into." });
  controls.querySelectorAll("input")[1].focus();
}

export function stepMenu(column) {
  const item = (title, step, given = { column }, first = []) => [`${title}…`, () => stepDialog({ step, ...given }, { title, first })];
  const columns = [column];
  return {
    Tidy: [
      item("Trim spaces", "trim"),
      item("Change case", "case", { column, to: "title" }),
      item("Find and replace", "format", { column, literal: true }, ["new"]),
      item("Replace whole values", "replace", { column, values: { "": "" } }),
      item("Fill down", "fill_down"),
      item("Mend the encoding", "fix_encoding"),
      item("Remove accents", "unicode", { column, to: "unaccented" }),
    ],
    Standardise: [
      item("Dates", "dates", { column }, ["to", "order"]),
      item("Numbers", "numbers", { column }, ["to_format", "decimal_mark"]),
      item("Units", "units"),
      item("Phone numbers", "phones", { column }, ["region", "to"]),
      item("E-mail addresses", "emails"),
      item("URLs", "urls"),
      item("IP addresses", "ips"),
    ],
    Reshape: [
      ["New column by example…", () => fillByExample(column)],
      ["Split by example…", () => splitByExample(column)],
      item("Split at a separator", "split", { column, separator: " " }, ["into", "keep", "rows"]),
      item("Merge with others", "merge", { columns, into: unused("merged") }, ["separator", "keep"]),
      item("Copy", "copy", { source: column, into: unused(column) }),
      item("Rename", "rename", { names: { [column]: column } }),
      item("Move to the front", "reorder", { columns }),
      item("Sort the table", "sort", { columns }),
      item("Drop", "drop", { columns }),
    ],
  };
}
