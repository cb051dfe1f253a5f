import { chart, line } from "./charts.js";
import { get } from "./client.js";
import { h } from "./dom.js";
import { ago, capitalised, chance, number, percent, timeOfDay } from "./format.js";
import { badge, card, columns, empty, itemLink, note, table, tiles } from "./parts.js";

export const title = "Session";
export const reloadMs = 900;

/** A session that closes while someone is reading stays on the page. */
export async function load({ id = "" }, before) {
  return (await get("dashboard/session", { id })) ?? { ...before, closed: true };
}

const DEEDS = { click: "Viewed", cart: "Added to cart", buy: "Bought" };

export function render(overview, { scores, titles, reasons, next, closed }, { id }) {
  const heading = h("h1", {}, `Session ${id ?? ""} `, closed && scores && badge("Closed", "notice"));
  if (!scores) return [heading, empty("This session is not open. ", h("a", { href: "#/" }, "See the open ones."))];
  const latest = scores.at(-1);
  const events = scores.map((score, place) => ({ ...score, title: titles[place], step: place + 1 }));
  const usual = overview.buy_rate ? `the shop's rate is ${percent(overview.buy_rate, 1)}` : "";
  return [
    heading,
    tiles(
      ["Chance of a buy", chance(latest.score), latest.score === 1 ? "has bought" : usual],
      ["Clicks", number(latest.clicks), latest.user === null ? "anonymous visitor" : `by user ${latest.user}`],
      ["Last seen", ago(latest.time, overview.clock), `at ${timeOfDay(latest.time)}`],
    ),
    columns(card("Score, click by click", course(events)), why(reasons, latest)),
    columns(
      card(
        "Events, latest first",
        table(
          events.toReversed(),
          "",
          ["Step", (event) => event.step, "short"],
          ["Time", (event) => timeOfDay(event.time), "short optional"],
          ["Event", (event) => [`${DEEDS[event.type]} `, itemLink(event)]],
          ["Chance", (event) => chance(event.score), "number"],
        ),
      ),
      card("Likely next clicks", table(next, "Too few sessions have closed to tell.", ["Item", itemLink])),
    ),
  ];
}

function course(events) {
  const trace = (name, some, colourName, more) =>
    line(
      name,
      some.map((event) => event.step),
      some.map((event) => event.score),
      colourName,
      more,
    );
  const marks = (type, colourName, symbol) =>
    trace(
      DEEDS[type],
      events.filter((event) => event.type === type),
      colourName,
      { mode: "markers", marker: { size: 12, symbol } },
    );
  const traces = [
    trace("Chance of a buy", events, "accent"),
    marks("cart", "warm", "diamond"),
    marks("buy", "good", "star"),
  ];
  const x = {
    title: { text: "Step" },
    tick0: 1,
    dtick: Math.ceil(events.length / 10),
    range: [0.5, events.length + 0.5],
  };
  return chart("The chance of a buy after each event", traces, { x, y: { tickformat: ".0%", range: [0, 1.05] } });
}

function why(reasons, latest) {
  const effect = ({ odds }) =>
    odds >= 1
      ? h("span", { class: "up" }, `▲ × ${odds.toFixed(2)}`)
      : h("span", { class: "down" }, `▼ ÷ ${(1 / odds).toFixed(2)}`);
  return card(
    latest.score === 1 ? "Why, just before the buy" : "Why",
    table(
      reasons,
      latest.model ? "There is no click to explain." : "There is no model yet, so the score is the shop's buy rate.",
      ["What counts most", (reason) => capitalised(reason.meaning)],
      ["Here", (reason) => number(reason.value, reason.value < 10 ? 2 : 0), "number"],
      ["Odds", effect, "number"],
    ),
    reasons.length > 0 &&
      note("Each changes the odds of a buy against an average click. An item's rates are multiples of the shop's."),
  );
}
