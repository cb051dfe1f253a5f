import { chart, colour, line } from "./charts.js";
import { get } from "./client.js";
import { h } from "./dom.js";
import { capitalised, counted, number } from "./format.js";
import { badge, card, columns, itemLink, note, shopLink, table } from "./parts.js";

export const title = "Item";
export const reloadMs = 5000;
export const load = ({ id = "" }) => get("dashboard/item", { id });

const SOURCES = {
  outlier: "beyond chance",
  pair: "often together",
  next: "often clicked next",
  trending: "popular now",
};
const FITS = {
  fits: "The curve fits the other counts.",
  rejected: "The curve fits the other counts only roughly, as is usual for a popular item.",
  untested: "There are too few items to test how well the curve fits.",
};

export function render(_overview, { item, entry, viewed, bought }) {
  const facts = [
    `Item ${item}`,
    entry.category,
    shopLink(entry.url),
    entry.available === false && badge("Not available", "notice"),
  ];
  return [
    h(
      "div",
      {},
      h("h1", {}, entry.title ?? item),
      note(
        facts
          .filter(Boolean)
          .flatMap((fact) => [" · ", fact])
          .slice(1),
      ),
    ),
    section(viewed),
    section(bought),
  ];
}

function section({ record, expected }) {
  const { kind, n, items, suggestions } = record;
  const shown = suggestions.slice(0, 10);
  const list = card(
    `${capitalised(kind)} together`,
    note(verdict(record)),
    items.length > 0 && table(items, "", ["Item", itemLink], ["Shared sessions", (row) => number(row.count), "number"]),
  );
  const storefront = card(
    `What a storefront shows as “also ${kind}”`,
    table(shown, "Nothing to suggest yet.", ["Item", itemLink], ["Why", (row) => SOURCES[row.source], "number"]),
  );
  const plot = n > 0 && card(`${capitalised(kind)} together: observed against chance`, histogram(record, expected));
  return columns(h("div", { class: "stack" }, list, plot), h("div", { class: "stack" }, storefront));
}

function verdict({ kind, n, fit, threshold, items }) {
  if (!n) return `No closed session has ${kind} it together with another item.`;
  const others = `${capitalised(kind)} with ${counted(n, "other item")}.`;
  if (fit === "too_few") return `${others} Telling a pattern from chance needs more items, with counts that differ.`;
  if (fit === "no_repeats") return `${others} Next to none of them shared more than one session with it.`;
  if (threshold === null) return `${others} None of them more often than chance would give.`;
  if (!items.length) return `${others} Nothing is listed, because --strict needs a curve that fits.`;
  return `${others} From ${threshold} shared sessions up, that is more than chance would give.`;
}

function histogram({ histogram: bars, threshold, fit }, expected) {
  const points = (name, wanted, colourName) => {
    const some = bars.filter(({ count }) => wanted(count));
    const marker = { size: 8, color: colour(colourName) };
    const hovertemplate = "%{y} items in %{x} sessions<extra></extra>";
    return {
      name,
      x: some.map((bar) => bar.count),
      y: some.map((bar) => bar.items),
      mode: "markers",
      marker,
      hovertemplate,
    };
  };
  const isOutlier = (count) => threshold !== null && count >= threshold;
  const traces = [
    points("Observed", (count) => !isOutlier(count), "accent"),
    points("Beyond chance", isOutlier, "warm"),
  ];
  if (expected)
    traces.push(
      line("Expected by chance", expected.counts, expected.items, "quiet", { mode: "lines", hoverinfo: "skip" }),
    );
  const logarithmic = (text, highest, lowest) => ({
    type: "log",
    title: { text },
    range: [Math.log10(lowest), Math.log10(1.5 * highest)],
    tickvals: [0.1, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 10_000, 100_000],
  });
  const axes = {
    x: logarithmic("Sessions shared with this item", bars.at(-1).count, 0.85),
    y: logarithmic("Other items", Math.max(...bars.map((bar) => bar.items), expected?.items[0] ?? 1), 0.08),
  };
  return [chart("How many items share each number of sessions, observed and expected", traces, axes), note(FITS[fit])];
}
