import { h } from "./dom.js";

export const note = (...text) => h("p", { class: "note" }, text);
export const empty = (...text) => h("p", { class: "empty" }, text);
export const badge = (text, kind = "") => h("span", { class: `badge ${kind}` }, text);
export const columns = (...cards) => h("div", { class: "columns" }, cards);
export const card = (title, ...content) => h("section", { class: "card" }, h("h2", {}, title), content);

/** Each tile is [label, figure, remark]. */
export function tiles(...all) {
  const tile = ([label, figure, remark]) =>
    h("div", { class: "card" }, h("span", {}, label), h("strong", {}, figure), h("small", {}, remark));
  return h("div", { class: "tiles" }, all.map(tile));
}

/** Each column is [heading, the cell of a row, its class]. Without rows, it says `whenEmpty` instead. */
export function table(rows, whenEmpty, ...all) {
  if (!rows.length) return empty(whenEmpty);
  const headings = all.map(([heading, , kind]) => h("th", { class: kind, scope: "col" }, heading));
  const cells = (row) => all.map(([, cell, kind]) => h("td", { class: kind }, cell(row)));
  const body = rows.map((row) => h("tr", {}, cells(row)));
  return h("table", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, body));
}

export const address = (page, parameters) => `#/${page}?${new URLSearchParams(parameters)}`;

export function itemLink({ item, title }) {
  return item === null ? "No item" : h("a", { href: address("item", { id: item }) }, title ?? item);
}

export function shopLink(url) {
  if (!/^https?:\/\//i.test(url ?? "")) return null;
  return h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, "Open in the shop");
}
