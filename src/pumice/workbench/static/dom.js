// Building the page. Strings become text nodes and never markup, so a cell can only ever be text.

/** h("button.primary", {onclick}, "Apply"). Children that are null or false are left out. */
export function h(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const isSvg = name.startsWith("svg:");
  const node = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", name.slice(4)) : document.createElement(name);
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  node.classList.add(...classes.filter(Boolean));
  fill(node, ...children);
  for (const [key, value] of Object.entries(properties)) {
    if (value === undefined || value === null) continue;
    if (key === "style") for (const entry of Object.entries(value)) node.style.setProperty(...entry);
    // As a property, a handler that happens to return false would cancel its event, and so swallow what is typed.
    else if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (!isSvg && key in node) node[key] = value;
    else node.setAttribute(key, value);
  }
  return node;
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(3).filter((child) => child !== null && child !== undefined && child !== false && child !== ""));
  return node;
}

/** Takes a member out of a set, or puts it in. */
export const flip = (set, member) => set.delete(member) || set.add(member);
export const byId = (id) => document.getElementById(id);
export const grouped = (number) => number.toLocaleString("en-US");
export const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => (share > 0.99 && share < 1 ? ">99%" : share > 0 && share < 0.01 ? "<1%" : `${Math.round(100 * share)}%`);
export const button = (label, onclick, kind = "", more = {}) => h(`button.${kind}`, { type: "button", onclick, ...more }, label);
/** For a button whose place another takes, which the second half of a double click would then hit. */
export const singly = (onclick) => (event) => event.detail > 1 || onclick();
export const key = (name) => h("kbd", { "aria-hidden": "true" }, name);
export const isTyping = (event) => event.target.matches("input:not([type=checkbox]), textarea, select") || document.querySelector("dialog[open]");
export const hasModifier = (event) => event.ctrlKey || event.metaKey || event.altKey;

const SIGNS = { " ": "·", "\t": "→", "\n": "↵", "\r": "↵" };
const HIDDEN = /(^\s+|\s+$|\s{2,}|[^\S ]|[\p{Cc}\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069])/u;

/** A cell's text, with a sign for each character that would not show. */
export function visible(text) {
  const signs = (run) => h("span.sign", [...run].map((char) => SIGNS[char] ?? "␣").join(""));
  return (text ?? "").split(HIDDEN).map((piece, at) => (at % 2 ? signs(piece) : piece));
}

export const value = (text, kind = "") => h(`span.value.${kind}`, text ? visible(text) : h("i.none", "empty"));
export const change = (old, fresh) => h("span.change", value(old, "old"), fresh !== null && [h("span.soft", " → "), value(fresh, "new")]);

const MARKS = { suggested: ["?", "has a suggestion"], flagged: ["!", "looks wrong"], changed: ["✓", "was changed"] };
export const mark = (kind) => h(`span.mark.${kind}`, { title: `This cell ${MARKS[kind][1]}` }, MARKS[kind][0]);

export function select(label, options, chosen, onchange) {
  const pairs = options.map((each) => (Array.isArray(each) ? each : [each, each]));
  const list = pairs.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("select", { "aria-label": label, onchange: (event) => onchange(event.target.value) }, list);
}

export const field = (label, control, hint) => h("label.field", h("span", label), control, hint && h("small", hint));
export const blank = (title, ...more) => h("div.blank", h("h3", title), more.map((each) => (typeof each === "string" ? h("p", each) : each)));
export const heading = (title, text, ...actions) => h("div.heading", h("div", h("h2", title), h("p", text)), h("div.row", actions));

export function table(names, rows) {
  return h("table.plain", h("thead", h("tr", names.map((name) => h("th", name)))), h("tbody", rows.map((cells) => h("tr", cells.map((cell) => h("td", cell))))));
}

export function toast(text, kind = "failed") {
  const note = h(`div.toast.${kind}`, h("b", kind === "failed" ? "!" : "✓"), h("span", text), button("×", () => note.remove(), "quiet", { "aria-label": "Dismiss" }));
  fill(byId("toasts"), note);
  setTimeout(() => note.remove(), kind === "failed" ? 12000 : 4000);
}

export function dialog(title, body, actions, kind = "") {
  const box = h(`dialog.${kind}`, { "aria-label": title, onclose: () => box.remove() }, h("h2", title), body);
  box.append(h("div.actions", button("Cancel", () => box.close()), ...actions));
  document.body.append(box);
  box.showModal();
  return box;
}

/** `sections` is {title: [[label, action], ...]}. */
export function menu(anchor, sections) {
  function item([label, action]) {
    const choose = () => {
      list.hidePopover();
      action();
    };
    return button(label, choose, "", { role: "menuitem" });
  }
  const parts = Object.entries(sections).map(([title, items]) => h("div", h("h4", title), items.filter(Boolean).map(item)));
  const list = h("div.menu", { popover: "auto", role: "menu", ontoggle: (event) => event.newState === "closed" && list.remove() }, parts);
  const items = [...list.querySelectorAll("button")];
  list.onkeydown = (event) => {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (by) items.at((items.indexOf(document.activeElement) + by) % items.length).focus();
    event.stopPropagation();
  };
  const place = anchor.getBoundingClientRect();
  document.body.append(list);
  list.showPopover();
  list.style.left = `${Math.max(8, Math.min(place.left, innerWidth - list.offsetWidth - 8))}px`;
  list.style.top = `${Math.max(8, Math.min(place.bottom + 4, innerHeight - list.offsetHeight - 8))}px`;
  items[0].focus();
}

/** Gives a function that runs each `work` when those before it have ended. */
export function turns() {
  let last = Promise.resolve();
  return (work) => (last = last.then(work).catch((error) => toast(error.message)));
}

/** Runs `work` once at a time, and once more if it was wanted meanwhile. `work` is told whether it is outdated. */
export function latest(work) {
  let running = null;
  let wanted = false;
  return () => {
    wanted = true;
    return (running ??= (async () => {
      try {
        while (wanted) {
          wanted = false;
          await work(() => wanted);
        }
      } finally {
        running = null;
      }
    })());
  };
}
