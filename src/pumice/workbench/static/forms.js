// A form for any step, from the JSON schema of its fields.

import { button, field, fill, flip, h, select } from "./dom.js";

const ONE_COLUMN = ["column", "source", "names", "values"];
const COLUMNS = ["columns", "within", "block", "by", "protect", "drop", "keep"];
const WORDS = {
  into: ["New column", "Left empty, the result replaces the column"],
  "split.into": ["Names of the parts", "Separated by commas"],
  "merge.into": ["New column"], "copy.into": ["New column"], "add.into": ["New column"], "fill.into": ["Column"],
  "fold.into": ["New columns", "For the names and the values"], "divide.into": ["Two new columns"], "map.into": ["New columns"],
  where: ["Condition", 'Such as: total > 100 and status in ("open", "late")'],
  "replace_where.where": ["Where these columns"], "replace_where.changes": ["Their values, old and new"],
  "format.pattern": ["Find"], "format.new": ["Replace with", "$1 is the pattern's first group"], literal: ["Plain text, not a regular expression"],
  inner: ["Also close gaps inside"], "split.keep": ["Keep the column"], "merge.keep": ["Keep the columns"], "split.rows": ["A row for each part"],
  "split.trim": ["Trim the parts"], at: ["After so many characters"], "dates.to": ["Write as", "Such as DD.MM.YYYY; by default ISO 8601"],
  "dates.given": ["Read only this format"], order: ["Order of day and month"], to_format: ["Write as", "Such as 0.00 or #,##0"],
  "units.to": ["Convert to", "Such as kg"], "units.given": ["Unit of bare numbers"], region: ["Country", "Of numbers that name none, such as DE"],
  "rename.names": ["Old and new name"], "replace.values": ["Old and new value"], "cluster_values.values": ["Old and new value"],
  cells: ["Row, occurrence, old and new"], sql: ["SELECT", "The table is t"], last: ["To the end"],
};

const plain = (schema) => schema.anyOf?.find((each) => each.type !== "null") ?? schema;

// A text field drops line breaks, so it reports only what the user has typed into it.
const text = (own, set, more = {}) => h(/[\r\n]/.test(own) ? "textarea" : "input", { value: own ?? "", spellcheck: false, oninput: ({ target }) => set(target.value), ...more });

function ticks(names, chosen, set) {
  const own = new Set(chosen);
  function changed(name) {
    flip(own, name);
    set(own.size ? [...own] : null);
  }
  const tick = (name) => h("label.tick", h("input", { type: "checkbox", checked: own.has(name), onchange: () => changed(name) }), name);
  return h("div.ticks", [...new Set([...own, ...names])].map(tick));
}

/** Rows of texts, such as the pairs of a mapping. */
function entries(rows, width, set) {
  const box = h("div.entries");
  let most = 100;
  function line(row, at) {
    const write = (place) => (typed) => {
      row[place] = typed;
      set(rows);
    };
    const remove = () => {
      rows.splice(at, 1);
      set(rows);
      draw();
    };
    return h("div.row",
      row.map((own, place) => text(own, write(place), { "aria-label": `Entry ${at + 1}, part ${place + 1}` })),
      button("×", remove, "quiet", { "aria-label": `Remove entry ${at + 1}` }));
  }
  function more() {
    if (rows.length <= most) rows.push(Array(width).fill(""));
    if (rows.length > most) most *= 4;
    draw();
  }
  const draw = () => fill(box, rows.slice(0, most).map(line), button(rows.length > most ? `Show more of ${rows.length}` : "Add an entry", more, "link"));
  return draw();
}

function json(own, set) {
  return h("textarea", { value: own === undefined ? "" : JSON.stringify(own), rows: 4, oninput: ({ target }) => {
    try {
      set(target.value ? JSON.parse(target.value) : null);
      target.setCustomValidity("");
    } catch (error) {
      target.setCustomValidity(error.message);
    }
  } });
}

function control(name, label, schema, own, columns, set) {
  const { type, items, enum: words } = plain(schema);
  const orNone = (typed) => set(typed === "" && !schema.default && name !== "value" ? null : typed);
  if (words || (type === "string" && ONE_COLUMN.includes(name))) {
    const all = new Set([...(schema.default || own ? [] : [""]), ...(words ?? [...columns, own ?? ""])]);
    return select(label, [...all], own ?? schema.default ?? "", orNone);
  }
  if (type === "object") return entries(Object.entries(own ?? {}), 2, (rows) => set(Object.fromEntries(rows)));
  if (type === "array" && COLUMNS.includes(name)) return ticks(columns, own ?? [], set);
  if (items?.type === "array" && name !== "example") return entries(structuredClone(own ?? []), own?.[0]?.length ?? items.minItems ?? 3, set);
  if (type === "array" && ["into", "at"].includes(name)) return text(own?.join(", "), orNone, { placeholder: schema.default?.join(", ") });
  if (["string", "integer", "number"].includes(type) && !Array.isArray(own)) return text(own, orNone, { value: own ?? schema.default ?? "" });
  return json(own, set);
}

/** Edits `step` in place. Its required and given fields, and those in `first`, show at once. */
export function form(schema, step, columns, first, onchange) {
  const one = ([name, own]) => {
    const [label, hint] = WORDS[`${step.step}.${name}`] ?? WORDS[name] ?? [own.title.charAt(0) + own.title.slice(1).toLowerCase()];
    function set(given) {
      if (given === null) delete step[name];
      else step[name] = given;
      onchange();
    }
    if (own.type === "boolean") return h("label.tick", h("input", { type: "checkbox", checked: step[name] ?? own.default, onchange: ({ target }) => set(target.checked) }), label);
    const made = control(name, label, own, step[name], columns, set);
    return made.matches("div") ? h("div.field", h("span", label), made) : field(label, made, hint);
  };
  const isOptionalCopy = ([name]) => name === "into" && !schema.required?.includes(name);
  const fields = Object.entries(schema.properties).filter(([name]) => !["table", "result"].includes(name)).sort((one, other) => isOptionalCopy(one) - isOptionalCopy(other));
  const isFirst = ([name]) => name in step || first.includes(name) || schema.required?.includes(name) || fields.length <= 3;
  const rest = fields.filter((each) => !isFirst(each));
  return h("div.form", fields.filter(isFirst).map(one), rest.length > 0 && h("details", h("summary", "More options"), rest.map(one)));
}
