// The frame around the views: the top bar, the tabs, the status line, and the keys that work everywhere.

import { button, byId, counted, fill, grouped, h, isTyping, menu, percent, toast } from "./dom.js";
import { showHistory } from "./history.js";
import { chooseFile, opening, readingDialog } from "./opening.js";
import { go, onGo, place, resetView } from "./place.js";
import { act, ask, busy, keepUp, now, onChange, refresh, revision } from "./server.js";
import { duplicates } from "./views/duplicates.js";
import { outliers } from "./views/outliers.js";
import { redundancy } from "./views/redundancy.js";
import { review } from "./views/review.js";
import { rules } from "./views/rules.js";
import { spellings } from "./views/spellings.js";
import { tableView } from "./views/table.js";
import { teach } from "./views/teach.js";

const VIEWS = { Table: tableView, Review: review, Teach: teach, Rules: rules, Duplicates: duplicates, Spellings: spellings, Outliers: outliers, Redundancy: redundancy };
let shown = { name: null };
const drawn = {};

/** Redrawing what has not changed would lose focus and clicks. */
function whenChanged(name, state, draw) {
  const text = JSON.stringify(state);
  if (drawn[name] === text) return;
  drawn[name] = text;
  draw();
}

async function download(what) {
  toast("Writing the file…", "done");
  try {
    h("a", { href: await ask("export", { what }), download: "" }).click();
    toast("The file is with your downloads.", "done");
  } catch (error) {
    toast(error.message);
  }
}

function exportMenu(event) {
  const item = (label, what) => [label, () => download(what)];
  menu(event.currentTarget, {
    Table: [item(now.table.output, "table"), item("As CSV", ".csv"), item("As a workbook", ".xlsx"), item("As Parquet", ".parquet"), item("As JSON Lines", ".jsonl")],
    "The work": [item("Report", "report"), item("Findings", "findings"), item("Recipe", "recipe"), item("Rules", "rules")],
  });
}

function switchTheme() {
  const isDark = (localStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light")) === "dark";
  document.documentElement.style.colorScheme = localStorage.theme = isDark ? "light" : "dark";
}

function showTop() {
  const { table } = now;
  document.title = now.name ? `${now.name} – Pumice` : "Pumice";
  const notes = table?.notes.length ? ` · ${counted(table.notes.length, "note")}` : "";
  fill(
    byId("top"),
    h("span.brand", h("img", { src: "icon.svg", alt: "" }), "Pumice"),
    now.name && h("h1", now.name),
    table && h("span.soft", table.is_whole ? `${counted(table.rows, "row")} × ${counted(table.columns.length, "column")}` : "reading…"),
    table?.is_whole && button(`Read as ${table.how_read}${notes}`, readingDialog, "pill", { title: "See how the file was read, and correct that" }),
    h("span.spacer"),
    table && button("↶ Undo", () => act("undo"), "quiet", { disabled: !now.undo, title: now.undo }),
    table && button("↷ Redo", () => act("redo"), "quiet", { disabled: !now.redo, title: now.redo }),
    button("◐", switchTheme, "quiet", { title: "Light or dark", "aria-label": "Light or dark" }),
    button("Open…", chooseFile),
    table && button("Export ▾", exportMenu, "primary", { disabled: !table.is_whole }),
  );
}

function showTabs() {
  const tab = (name) => button([name, name === "Review" && now.findings > 0 && h("span.count", grouped(now.findings))], () => go(name), "", {
    "aria-current": String(name === shown.name),
    disabled: name !== "Table" && !now.table.is_whole,
  });
  fill(byId("tabs"), now.table && Object.keys(VIEWS).map(tab));
}

const status = { bar: h("progress"), doing: h("span"), task: null };

function showStatus() {
  const tasks = Object.entries(now.tasks ?? {});
  const [name, task] = tasks.sort(([a], [b]) => (a === "results") - (b === "results")).find(([, each]) => each.state === "running") ?? [];
  const failed = tasks.filter(([own, each]) => each.state === "failed" && ["findings", "results"].includes(own)).map(([, each]) => each.error);
  const isStopped = ["cancelled", "failed"].includes(now.tasks?.findings?.state);
  status.task = name;
  status.bar.value = task?.share ?? 0;
  fill(status.doing, task && `${task.doing} ${percent(task.share)}`);
  whenChanged("status", [name, busy > 0, failed, isStopped, now.lost, now.folder, now.is_saved, now.findings, Boolean(now.table)], () => fill(
    byId("status"),
    now.lost || failed[0] ? h("b.failed", `! ${now.lost ?? failed[0]}`) : busy > 0 && h("b", "Working…"),
    task && [status.bar, status.doing, !["reading", "results"].includes(name) && button("Cancel", () => ask("cancel", { task: status.task }).then(refresh), "link")],
    isStopped && [h("span", "The search for errors is stopped."), button("Start it", () => ask("detect").then(refresh), "link")],
    !task && !isStopped && now.table && h("span", `✓ Examined: ${counted(now.findings, "finding")}`),
    h("span.spacer"),
    now.table && now.folder && h("span.folder", { title: now.folder }, `${now.is_saved ? "✓ Saved" : "Changes will be saved"} in the folder ${now.folder.split(/[/\\]/).at(-1)}`),
  ));
}

function show() {
  whenChanged("opened", now.opened, resetView);
  const name = !now.table ? "opening" : now.table.is_whole && Object.hasOwn(VIEWS, place.name) ? place.name : "Table";
  if (name !== shown.name || shown.opened !== now.opened) {
    fill(byId("inspector"));
    const root = h("div"); // its own, so that a late answer to the view before draws nothing here
    fill(byId("view"), root);
    shown = { name, opened: now.opened, ...(VIEWS[name] ?? opening)(root) };
  }
  document.body.classList.toggle("bare", !now.table);
  whenChanged("top", [revision(), now.name, Boolean(now.table), now.undo, now.redo], showTop);
  whenChanged("tabs", [name, now.findings, now.table?.is_whole], showTabs);
  whenChanged("history", [revision(), place.view.step, Boolean(now.table)], showHistory);
  whenChanged("resumed", [now.opened, now.is_resumed], () => now.is_resumed && toast(`Opened the earlier work in ${now.folder}.`, "done"));
  showStatus();
  const states = Object.entries(now.tasks ?? {}).map(([own, task]) => own !== "results" && task.state);
  whenChanged("view", [name, revision(), Boolean(now.table), now.edition, states, place], shown.update);
}

addEventListener("keydown", (event) => {
  if (isTyping(event) || !now.table) return;
  const letter = event.key.toLowerCase();
  if ((event.ctrlKey || event.metaKey) && ["z", "y"].includes(letter)) {
    event.preventDefault();
    act(letter === "y" || event.shiftKey ? "redo" : "undo");
  } else shown.onkey?.(event);
});
addEventListener("unhandledrejection", (event) => {
  if (now.lost || event.reason.message.startsWith("The workbench has stopped")) event.preventDefault(); // the status line tells that
  else toast(event.reason.message);
});
if (localStorage.theme) document.documentElement.style.colorScheme = localStorage.theme;
onChange(show);
onGo(show);
keepUp();
