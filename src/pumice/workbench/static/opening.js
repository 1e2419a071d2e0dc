// Choosing or dropping a file, and correcting how it is read.

import { blank, button, byId, dialog, field, fill, h, select, toast } from "./dom.js";
import { act, now, upload } from "./server.js";

const OPTIONS = {
  encoding: ["Encoding", "Such as utf-8 or cp1252"],
  separator: ["Separator", "One character, or tab"],
  skip_lines: ["Lines above the header"],
  header_rows: ["Rows of the header", "0 if there is none"],
  footer_rows: ["Rows of totals at the end"],
  sheet: ["Sheet", "Of a workbook, by name or number"],
  pattern: ["Pattern", "A regular expression whose named groups are the columns"],
};
const CHOICES = { quote: ["Quotes", { '"': "double", "'": "single", "": "none" }], escape: ["Quotes inside a cell", { "": "doubled", "\\": "after a backslash" }] };

export const chooseFile = () => byId("file").click();

function dropped({ files, items }) {
  if (files.length > 1 || items[0].webkitGetAsEntry()?.isDirectory) toast("Drop one file. For several files or a run folder, name them after pumice ui.");
  else upload(files[0]);
}

byId("file").onchange = ({ target }) => {
  if (target.files[0]) upload(target.files[0]).then(() => (target.value = ""));
};
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", name === "dragover");
    if (name === "drop") dropped(event.dataTransfer);
  });
}

export function readingDialog() {
  const options = { ...now.read };
  const guessed = now.table?.guessed ?? {};
  const written = (text) => (text === "\t" ? "tab" : text === " " ? "space" : text);
  const typed = ([name, [label, hint]]) => field(label, h("input", {
    value: written(options[name]) ?? "",
    placeholder: written(guessed[name]) ?? "",
    oninput: ({ target }) => (options[name] = target.value || null),
  }), hint);
  const chosen = ([name, [label, words]]) => {
    const all = [["guess", name in guessed ? `${words[guessed[name]]} (guessed)` : "guessed"], ...Object.entries(words)];
    return field(label, select(label, all, options[name] ?? "guess", (own) => (options[name] = own === "guess" ? null : own)));
  };
  const problem = h("p.failed", { role: "alert" });
  const apply = async () => (await act("read_as", { options }, (text) => fill(problem, `! ${text}`))) && box.close();
  const formats = ["Format", Object.fromEntries(now.formats.map((name) => [name, name]))];
  const box = dialog("How the file is read", h("div",
    h("p.soft", "What is in grey was guessed. Type over it to correct it; your steps are kept."),
    now.table?.notes.length > 0 && h("ul.notes", now.table.notes.map((note) => h("li", note))),
    h("div.fields", Object.entries({ format: formats, ...CHOICES }).map(chosen), Object.entries(OPTIONS).map(typed)),
    problem,
  ), [button("Read again", apply, "primary")]);
}

export function opening(root) {
  return {
    update() {
      const error = now.tasks?.reading?.error;
      if (now.name && !error) return fill(root, blank(`Reading ${now.name}…`));
      const actions = h("div.row", error && button("Say how to read it", readingDialog), button("Choose a file", chooseFile, "primary"));
      fill(root, h("div.drop", error
        ? blank(`${now.name} could not be read`, error, actions)
        : blank("Drop a table here", "CSV, a workbook, JSON, Parquet or a log. The file itself is never changed, and goes only to the machine that runs Pumice.", actions)));
    },
  };
}
