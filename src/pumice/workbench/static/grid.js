// A grid that draws only what is on the screen, and fetches rows a page at a time.

import { button, fill, grouped, h, hasModifier, latest, mark, visible } from "./dom.js";
import { ask } from "./server.js";

const ROW = 28;
const HEAD = 96;
const PAGE = { rows: 100, columns: 24 };
const TALLEST = 4e6; // browsers draw nothing much taller, so past this the scroll bar is scaled
const CUT = 300; // characters of a cell that a page has
const KEPT = 60; // pages

export class Grid {
  view = null;
  columns = [];
  total = 0;
  top = 0;
  cursor = null; // {line, place}: a row of the view and a column
  #pages = new Map();
  #age = 0;
  #widths = new Map();
  #heads = new Map();
  #scrolled = 0;

  /** `owner` has head(name), isNumber(name), loaded(page), failed(message), moved() and opened(). */
  constructor(owner) {
    this.owner = owner;
    this.head = h("div.head", { role: "row" });
    this.body = h("div.body", { role: "rowgroup", onmousedown: (event) => this.#press(event), ondblclick: () => owner.opened() });
    this.window = h("div.window", this.head, this.body);
    this.extent = h("div.extent", this.window);
    this.node = h("div.grid", { role: "grid", tabIndex: 0, "aria-label": "The table", onscroll: () => this.#scroll(), onkeydown: (event) => this.#key(event) }, this.extent);
    this.node.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    new ResizeObserver(() => this.draw()).observe(this.node);
  }

  /** Old rows stay on the screen until their successors are here. */
  show(view, fromTop) {
    this.view = view;
    this.#age += 1;
    if (fromTop) [this.top, this.cursor] = [0, null];
    this.node.ariaBusy = "true";
    return this.#fetch();
  }

  redrawHead(name) {
    if (name === undefined) this.#heads.clear();
    else this.#heads.delete(name);
    this.draw();
  }

  get lines() {
    return Math.max(1, Math.floor((this.node.clientHeight - HEAD) / ROW));
  }

  /** The row under the cursor, and its column. */
  get current() {
    const row = this.cursor && this.#cell(this.cursor.line, this.cursor.place).row;
    return row && { at: row.at, column: this.columns[this.cursor.place] };
  }

  /** The text under the cursor, unless its page has only the start of it. */
  get wholeText() {
    const text = this.#cell(this.cursor.line, this.cursor.place).text ?? "";
    return text.length < CUT ? text : undefined;
  }

  moveTo(line, place) {
    if (!this.total) return;
    const clamp = (number, count) => Math.max(0, Math.min(number, count - 1));
    this.cursor = { line: clamp(line, this.total), place: clamp(place, this.columns.length) };
    this.top = Math.max(Math.min(this.top, this.cursor.line), this.cursor.line - this.lines + 1);
    const [left, right] = this.#edges().slice(this.cursor.place);
    this.node.scrollLeft = Math.min(Math.max(this.node.scrollLeft, right - this.node.clientWidth), left - this.#gutter);
    this.draw();
    this.#fetch().then(() => this.owner.moved());
  }

  get #gutter() {
    return 26 + 8 * Math.max(grouped(this.height ?? 0).length, 3);
  }

  #edges() {
    let edge = this.#gutter;
    return [edge, ...this.columns.map((name) => (edge += this.#widths.get(name) ?? 150))];
  }

  #visibleColumns(edges = this.#edges()) {
    const { scrollLeft, clientWidth } = this.node;
    return [...this.columns.keys()].filter((place) => edges[place + 1] > scrollLeft && edges[place] < scrollLeft + clientWidth);
  }

  #cell(line, place) {
    const page = this.#pages.get(`${Math.floor(line / PAGE.rows)} ${Math.floor(place / PAGE.columns)}`);
    const row = page?.columns[place] === this.columns[place] ? page?.rows[line % PAGE.rows] : undefined;
    return { row, text: row?.cells[place % PAGE.columns], marked: row?.marks[place % PAGE.columns] };
  }

  #missing() {
    const lines = [Math.floor(this.top), Math.max(0, Math.min(Math.floor(this.top) + this.lines, this.total - 1))];
    const places = this.#visibleColumns();
    const keys = lines.flatMap((line) => [places[0] ?? 0, places.at(-1) ?? 0].map((place) => `${Math.floor(line / PAGE.rows)} ${Math.floor(place / PAGE.columns)}`));
    return keys.find((key) => this.#pages.get(key)?.age !== this.#age);
  }

  #fetch = latest(async () => {
    for (let key; this.view && (key = this.#missing()); ) {
      const [age, [row, column]] = [this.#age, key.split(" ")];
      const asked = { view: this.view, start: row * PAGE.rows, count: PAGE.rows, left: column * PAGE.columns, width: PAGE.columns };
      const page = await ask("page", asked).catch((error) => ({ error, rows: [], total: 0, columns: this.columns }));
      if (age !== this.#age) continue;
      const isAlike = (other) => other.age === age || (other.asked === JSON.stringify(this.view) && other.total === page.total);
      this.#pages.delete(key);
      this.#pages = new Map([...this.#pages, [key, { ...page, age, asked: JSON.stringify(this.view) }]].filter(([, other]) => isAlike(other)).slice(-KEPT));
      Object.assign(this, { total: page.total, height: page.height, columns: page.columns });
      this.#measure(page, asked.left);
      if (page.error) this.owner.failed(page.error.message);
      else this.owner.loaded(page);
      this.#place();
    }
    this.node.ariaBusy = "false";
  });

  #measure({ rows, columns }, left) {
    columns.slice(left, left + PAGE.columns).forEach((name, at) => {
      const longest = Math.max(name.length + 4, ...rows.map(({ cells }) => cells[at]?.length ?? 0));
      if (!this.#widths.has(name)) this.#widths.set(name, Math.round(Math.min(Math.max(7.2 * longest + 30, 128), 300)));
    });
  }

  get #lastTop() {
    return Math.max(0, this.total - this.lines);
  }

  /** Gives whether the user has moved the scroll bar since it was last looked at. */
  #followBar() {
    const { scrollTop, scrollHeight, clientHeight } = this.node;
    if (Math.abs(scrollTop - this.#scrolled) < 1) return false;
    this.top = Math.round((scrollTop / Math.max(1, scrollHeight - clientHeight)) * this.#lastTop);
    this.#scrolled = scrollTop;
    return true;
  }

  #scroll() {
    this.#place(false);
    this.#fetch();
  }

  #wheel(event) {
    if (this.#lastTop * ROW <= TALLEST || event.shiftKey || event.ctrlKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) return;
    event.preventDefault();
    this.top += event.deltaMode ? event.deltaY : event.deltaY / ROW;
    this.draw();
  }

  draw() {
    this.#place();
    if (this.view) this.#fetch();
  }

  #place(movesBar = true) {
    const { node } = this;
    const wasScrolled = this.#followBar(); // an answer may come between a scroll and its event
    const edges = this.#edges();
    const range = Math.min(this.#lastTop * ROW, TALLEST);
    this.top = Math.max(0, Math.min(this.top, this.#lastTop));
    Object.assign(this.extent.style, { width: `${edges.at(-1)}px`, height: `${node.clientHeight + range}px` });
    this.window.style.height = `${node.clientHeight}px`;
    if (movesBar && !wasScrolled) {
      node.scrollTop = (this.top / (this.#lastTop || 1)) * range;
      this.#scrolled = node.scrollTop;
    }
    Object.assign(node, { ariaRowCount: this.total + 1, ariaColCount: this.columns.length });
    const places = this.#visibleColumns(edges);
    const span = (place) => ({ left: `${edges[place]}px`, width: `${edges[place + 1] - edges[place]}px` });
    const gutter = { width: `${this.#gutter}px` };
    const heads = [h("div.number", { style: gutter }, "Row"), ...places.map((place) => this.#headOf(this.columns[place], span(place)))];
    // Heads that stay are not moved, so that a click on one is never lost.
    for (const old of [...this.head.children]) if (!heads.includes(old)) old.remove();
    heads.forEach((own, at) => this.head.children[at] !== own && this.head.insertBefore(own, this.head.children[at] ?? null));
    const first = Math.floor(this.top);
    const lines = Array.from({ length: Math.max(0, Math.min(this.lines + 1, this.total - first)) }, (_, at) => first + at);
    fill(this.body, lines.map((line) => h("div.line", { role: "row", ariaRowIndex: line + 2 },
      h("div.number", { role: "rowheader", style: gutter }, this.#cell(line, places[0]).row?.row?.toLocaleString("en-US")),
      places.map((place) => this.#cellNode(line, place, span(place))))));
  }

  #cellNode(line, place, style) {
    const { row, text, marked } = this.#cell(line, place);
    const isCursor = this.cursor?.line === line && this.cursor.place === place;
    const kinds = [marked, !row && "pending", this.owner.isNumber(this.columns[place]) && "right"].filter(Boolean).join(".");
    if (isCursor) this.node.setAttribute("aria-activedescendant", "cursor");
    return h(`div.cell.${kinds}`, { role: "gridcell", style, id: isCursor ? "cursor" : null, ariaSelected: String(isCursor) }, h("span", visible(text)), marked && mark(marked));
  }

  #headOf(name, style) {
    if (!this.#heads.has(name)) {
      this.#heads.set(name, h("div.column", { role: "columnheader", "aria-label": name }, this.owner.head(name), this.#grip(name)));
    }
    Object.assign(this.#heads.get(name).style, style);
    return this.#heads.get(name);
  }

  #grip(name) {
    const grip = button("", null, "grip", { tabIndex: -1, "aria-hidden": "true" });
    let start;
    grip.addEventListener("pointerdown", ({ clientX, pointerId }) => {
      start = this.#widths.get(name) - clientX;
      grip.setPointerCapture(pointerId);
    });
    grip.addEventListener("pointermove", ({ clientX, pointerId }) => {
      if (!grip.hasPointerCapture(pointerId)) return;
      this.#widths.set(name, Math.max(80, start + clientX));
      this.draw();
    });
    return grip;
  }

  #press(event) {
    const { left, top } = this.body.getBoundingClientRect();
    const line = Math.floor(this.top) + Math.floor((event.clientY - top) / ROW);
    const place = this.#edges().findLastIndex((edge) => edge <= event.clientX - left);
    this.node.focus();
    event.preventDefault();
    const isElsewhere = this.cursor?.line !== line || this.cursor.place !== place;
    if (place < 0 || place >= this.columns.length || line >= this.total) return;
    if (isElsewhere) this.moveTo(line, place);
    else this.owner.moved();
  }

  #key(event) {
    if (event.target !== this.node) return;
    const far = hasModifier(event) ? Infinity : 1;
    const by = {
      ArrowDown: [far, 0], ArrowUp: [-far, 0], ArrowRight: [0, far], ArrowLeft: [0, -far], PageDown: [this.lines, 0], PageUp: [-this.lines, 0],
      Home: [far > 1 ? -far : 0, -Infinity], End: [far > 1 ? far : 0, Infinity],
    }[event.key];
    if (!by) return;
    event.preventDefault();
    const { line, place } = this.cursor ?? { line: Math.floor(this.top) - (by[0] === 1), place: -(by[1] === 1) };
    this.moveTo(line + by[0], place + by[1]);
  }
}
