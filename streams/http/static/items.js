import { h } from "./dom.js";
import { number } from "./format.js";
import { card, columns, itemLink, note, table } from "./parts.js";

export const title = "Items";

// Against next to no past, the exact ratio would only be noise.
const times = ({ ratio }) =>
  h("span", { class: "up" }, ratio > 100 ? "over 100×" : `${number(ratio, ratio < 10 ? 1 : 0)}×`);
const rise = ["Rise", times, "number"];
const sessions = ["Sessions", (row) => number(row.sessions), "number"];

export function render({ trending }) {
  const both = (pair) => [itemLink(pair), " + ", itemLink({ item: pair.other, title: pair.other_title })];
  const pairs = card(
    "Rising together",
    table(
      trending.rising_pairs,
      "No pair is rising faster than its two items would explain.",
      ["Items", (pair) => [both(pair), h("small", {}, `${pair.kind} together`)]],
      ["Sessions", (pair) => number(pair.count), "number"],
      rise,
    ),
  );
  return [h("h1", { class: "hidden" }, title), columns(popularCard(trending), risingCard(trending)), pairs];
}

export function popularCard({ day, days, items }, most) {
  return card(
    days > 1 ? `Popular in the last ${days} days` : "Popular today",
    day !== null && note(`By the sessions that clicked them, ${days > 1 ? "up to" : "on"} ${day}.`),
    table(items.slice(0, most), "No item has been clicked yet.", ["Item", itemLink], sessions),
  );
}

export function risingCard({ rising }, most) {
  const whenEmpty = "No item is rising. It takes an earlier day to compare with.";
  return card(
    "Rising",
    note("Their share of the shop's sessions has more than doubled against the days before, beyond chance."),
    table(rising.slice(0, most), whenEmpty, ["Item", itemLink], sessions, rise),
  );
}
