// The table itself: the grid with its heads, filters and search, and editing in place.

import { blank, button, byId, counted, fill, grouped, h, hasModifier, latest, menu, select, turns, value, visible } from "../dom.js";
import { Grid } from "../grid.js";
import { decide, showCellPanel, showColumnPanel, welcome } from "../inspector.js";
import { go, look, place, toggle } from "../place.js";
import { act, ask, now, revision } from "../server.js";
import { anyStep, stepMenu } from "../transform.js";

const TOP_VALUES = 3;
const MANY_COLUMNS = 15;
const isEditable = () => now.table.is_whole && place.view.step === null;

function described({ kind, column, values, text, label, negated }) {
  const is = negated ? "is not" : "is";
  return {
    values: () => [`${column} ${is} `, values.length > 2 ? `one of ${values.length}` : values.map((each, at) => [at > 0 && " or ", value(each)])],
    contains: () => [`${column} ${negated ? "lacks" : "contains"} `, value(text)],
    range: () => `${column} ${is} ${label}`,
    missing: () => `${column} ${is} missing`,
    misfit: () => `${column} ${is} of another type`,
    marked: () => `${column ?? "The row"} has ${negated ? "no" : "a"} finding`,
    rule: () => `${negated ? "Keeps" : "Breaks"} ${text}`,
    outlier: () => `The row ${is} an outlier`,
  }[kind]();
}

function chip(filter) {
  const instead = (...others) => look({ filters: place.view.filters.flatMap((each) => (each === filter ? others : [each])) });
  return h("span.chip", h("span", described(filter)),
    button("≠", () => instead({ ...filter, negated: !filter.negated }), "quiet", { title: "Show the other rows", "aria-label": "Show the other rows" }),
    button("×", () => instead(), "quiet", { title: "Remove the filter", "aria-label": "Remove the filter" }));
}

function chart(column, about) {
  const bars = about.bins.length ? about.bins : about.top.slice(0, TOP_VALUES);
  const most = Math.max(...bars.map((each) => each.count));
  const bar = ({ label, ends, count }) => {
    const filter = ends ? { kind: "range", column, values: ends, label } : { kind: "values", column, values: [label] };
    const title = `${label}: ${counted(count, "row")}`;
    const style = { "--share": `${count && Math.max((100 * count) / (about.bins.length ? most : about.rows), about.bins.length ? 6 : 1)}%` };
    return button(about.bins.length ? "" : [h("span", visible(label)), h("span.soft", grouped(count))], () => toggle(filter), "", { title, "aria-label": title, style, disabled: !count, tabIndex: -1 });
  };
  return h(about.bins.length ? "div.histogram" : "div.commonest", bars.map(bar));
}

export function tableView(root) {
  const summaries = new Map();
  const [wanted, seen] = [new Set(), {}];
  let panel = { update: () => {} };
  const enqueue = turns();

  const summarise = latest(async () => {
    for (const column of wanted) {
      const table = seen.table;
      const about = await ask("header", { column, step: place.view.step }).catch(() => null);
      if (table !== seen.table) continue;
      wanted.delete(column);
      summaries.set(column, { about, table });
      grid.redrawHead(column);
    }
  });

  function head(column) {
    const { about, table } = summaries.get(column) ?? {};
    if (table !== seen.table) {
      wanted.add(column);
      queueMicrotask(summarise);
    }
    const sorted = place.view.sort === column && (place.view.descending ? " ↓" : " ↑");
    return [
      h("div.row",
        button([h("span", visible(column)), sorted], () => inspect(column), "name", { title: column }),
        button("▾", (event) => columnMenu(event.currentTarget, column), "quiet", { "aria-label": `Menu of ${column}` })),
      h("div.type", { title: about?.structure }, about ? [h("b", about.type), " ", about.structure] : "…"),
      about && chart(column, about),
    ];
  }

  function columnMenu(anchor, column) {
    const sort = (descending) => () => look({ sort: column, descending });
    const Look = [
      ["Sort ascending", sort(false)],
      ["Sort descending", sort(true)],
      ["Filter by values", () => inspect(column)],
      isEditable() && ["Rows with findings", () => toggle({ kind: "marked", column })],
      isEditable() && ["Cluster spellings", () => go("Spellings", { column })],
    ];
    menu(anchor, { Look, ...(isEditable() && stepMenu(column)) });
  }

  function inspect(column) {
    panel = { column, update: showColumnPanel(column) };
    panel.update();
  }

  const showCell = latest(async (isOutdated) => {
    const cell = grid.current;
    const story = cell && (await ask("cell", { ...cell, step: place.view.step }));
    if (isOutdated() || panel.update !== showCell || !root.isConnected) return;
    if (story) showCellPanel(cell, story, edit);
    else welcome();
  });

  function followCursor() {
    panel = { update: showCell };
    showCell();
  }

  /** It asks for the cell's finding, since keys may come before the panel has it. */
  function decideCell(accept) {
    const cell = grid.current;
    if (!cell || !isEditable()) return;
    enqueue(async () => {
      const { finding } = await ask("cell", cell);
      if (finding && (!accept || finding.suggestion !== null)) await decide(finding, accept);
    });
  }

  async function edit() {
    const cell = grid.current;
    if (!cell || !isEditable()) return;
    const { left, top, width } = (byId("cursor") ?? grid.body).getBoundingClientRect(); // it may be scrolled away
    const input = h("textarea", { rows: 1, "aria-label": "New value" });
    let asShown = null;
    const close = () => {
      editor.remove();
      grid.node.focus();
    };
    const save = (everywhere) => {
      if (input.value !== (asShown ?? "")) act("correct", { at: cell.at, cells: { [cell.column]: input.value }, everywhere });
      close();
    };
    input.addEventListener("keydown", (event) => {
      if (event.key === "Escape") close();
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      save(hasModifier(event));
    });
    const style = { left: `${Math.min(left, innerWidth - 320)}px`, top: `${Math.min(top, innerHeight - 110)}px`, width: `${Math.max(width, 310)}px` };
    const editor = h("div.editor", { popover: "auto", style, ontoggle: (event) => event.newState === "closed" && editor.isConnected && close() },
      input, h("div.row", button("Apply", () => save(false), "primary"), button("Apply to all equal cells", () => save(true))));
    root.append(editor);
    editor.showPopover();
    input.focus(); // before any waiting, or the letters of a value would act as commands
    const old = grid.wholeText ?? (await ask("cell", cell)).value;
    if (input.value !== "") return;
    Object.assign(input, { value: old, rows: Math.min(old.split("\n").length, 6) });
    asShown = input.value;
    if (input.isConnected) input.select();
  }

  const [count, message] = [h("span.soft", { role: "status" }), h("div.over")];
  const grid = new Grid({
    head,
    isNumber: (column) => summaries.get(column)?.about?.is_number,
    moved: followCursor,
    opened: edit,
    failed(text) {
      fill(count);
      fill(message, blank("These rows cannot be shown", text));
    },
    loaded({ total, height }) {
      fill(count, !now.table?.is_whole ? `The first ${counted(height, "row")}` : total < height ? `${grouped(total)} of ${counted(height, "row")}` : counted(total, "row"));
      fill(message, !total && (height ? blank("No row matches", "Remove a filter, or search for something else.") : blank("The table has no rows", "It has only its column names.")));
    },
  });
  const search = h("input", { type: "search", placeholder: "Search all columns", "aria-label": "Search all columns", value: place.view.search, oninput: () => look({ search: search.value }) });
  const [tools, chips] = [h("div.row"), h("div.chips")];
  fill(root, h("div.toolbar", search, count, h("span.spacer"), tools), chips, h("div.sheet", grid.node, message));
  welcome();

  function focusOn(line, column) {
    grid.moveTo(line, grid.columns.indexOf(column));
    grid.node.focus();
  }

  function showTools() {
    const { view } = place;
    const isFiltered = view.filters.length > 0 || view.search !== "";
    const choose = (keep) => async () => (await act("choose_rows", { view, keep })) && look({ filters: [], search: "" });
    const isMarked = view.filters.some((each) => each.kind === "marked" && !each.column);
    const goTo = (name) => focusOn(grid.cursor?.line ?? Math.floor(grid.top), name);
    fill(tools, now.table.columns.length > MANY_COLUMNS && select("Go to a column", [["", "Go to a column"], ...now.table.columns], "", goTo), isEditable() && [
      isFiltered && [button("Keep these rows", choose(true)), button("Remove these rows", choose(false))],
      !isMarked && button("Rows with findings", () => toggle({ kind: "marked" })),
      button("Add a step ▾", async ({ currentTarget }) => menu(currentTarget, await anyStep())),
    ]);
    fill(chips,
      view.step !== null && h("span.chip.past", h("span", "◷ An earlier state of the table, to look at only"), button("Back to the latest", () => look({ step: null }), "link")),
      view.filters.map(chip),
      view.sort !== null && h("span.chip", h("span", `Sorted by ${view.sort} ${view.descending ? "↓" : "↑"}`), button("×", () => look({ sort: null }), "quiet", { "aria-label": "Remove the sorting" })));
    if (search.value !== view.search) search.value = view.search;
  }

  return {
    async update() {
      const { view, cell } = place;
      const isGone = (name) => name && view.step === null && !now.table.columns.includes(name);
      if (isGone(view.sort) || view.filters.some((each) => isGone(each.column)) || view.step > now.table.history.length) {
        return look({ sort: isGone(view.sort) ? null : view.sort, filters: view.filters.filter((each) => !isGone(each.column)), step: null });
      }
      const [table, looked] = [`${revision()} ${view.step}`, JSON.stringify(view)];
      const [isNew, hasMoved] = [table !== seen.table, looked !== seen.looked];
      if (!isNew && !hasMoved && !cell && seen.edition === now.edition) return;
      Object.assign(seen, { table, looked, edition: now.edition });
      if (isNew || hasMoved) showTools();
      await grid.show(view, hasMoved);
      if (!root.isConnected) return;
      const sort = `${view.sort} ${view.descending}`;
      if (isNew || seen.sort !== sort) {
        wanted.clear();
        grid.redrawHead();
      }
      seen.sort = sort;
      if (panel.column && !grid.columns.includes(panel.column)) {
        panel = { update: () => {} };
        welcome();
      }
      if (!cell) return panel.update();
      place.cell = null;
      focusOn(cell.at, cell.column);
    },
    onkey(event) {
      if (event.target !== grid.node || hasModifier(event)) return;
      const name = event.key.toLowerCase();
      if (["a", "r"].includes(name)) decideCell(name === "a");
      else if (["enter", "f2", "e"].includes(name)) {
        event.preventDefault();
        edit();
      }
    },
  };
}
