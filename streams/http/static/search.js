import { get } from "./client.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import { card, itemLink, note, table } from "./parts.js";

export const title = "Search";
export const reloadMs = 30_000;
export const load = ({ q = "" }) => get("dashboard/search", { q });

export function render(_overview, { items, more }, { q = "" }) {
  const nothing = "No item matches. Search knows the catalogue, today's popular items, and every item with a pair.";
  return [
    h("h1", { class: "hidden" }, title),
    card(
      q.trim() ? `Items matching “${q.trim()}”` : "All items",
      table(
        items,
        nothing,
        ["Item", ({ item, entry }) => itemLink({ item, title: entry.title })],
        ["Id", ({ item }) => item, "optional"],
        ["Category", ({ entry }) => entry.category, "optional"],
        ["Recommendations", ({ listed }) => (listed ? number(listed) : "none yet"), "number"],
      ),
      more && note(`These are the first ${items.length}. Add a word to narrow them down.`),
    ),
  ];
}
