// Where the user is: the tab, and how the grid looks at the table. It survives a reload.

import { now } from "./server.js";

const whole = () => ({ filters: [], search: "", sort: null, descending: false, step: null });
const stored = () => `place ${location.pathname} ${now.opened}`;
const listeners = [];

export const place = { name: "Table", view: whole(), column: null, cell: null };
export const onGo = (listener) => listeners.push(listener);

export function resetView() {
  Object.assign(place, { name: "Table", view: whole(), column: null, cell: null }, JSON.parse(sessionStorage[stored()] ?? "{}"));
}

export function go(name, changes = {}) {
  Object.assign(place, { name }, changes);
  sessionStorage[stored()] = JSON.stringify({ ...place, cell: null });
  for (const listener of listeners) listener();
}

export const look = (changes) => go("Table", { view: { ...place.view, ...changes } });
export const showOnly = (filter, sort = null) => go("Table", { view: { ...whole(), filters: [filter], sort } });
export const showCell = (at, column) => go("Table", { view: whole(), cell: { at, column } });

/** Adds a filter in place of its column's last of that kind, or takes it away if it is there. */
export function toggle(filter) {
  const isKin = (other) => other.kind === filter.kind && other.column === filter.column;
  const isThere = place.view.filters.some((other) => JSON.stringify(other) === JSON.stringify(filter));
  look({ filters: [...place.view.filters.filter((other) => !isKin(other)), ...(isThere || filter.values?.length === 0 ? [] : [filter])] });
}
