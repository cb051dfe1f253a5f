import { chart, colour, line, sparkline } from "./charts.js";
import { h } from "./dom.js";
import { ago, chance, counted, number, percent } from "./format.js";
import { popularCard, risingCard } from "./items.js";
import { address, card, itemLink, note, table, tiles } from "./parts.js";

export const title = "Now";

export function render(overview) {
  const left = [likeliest(overview), rejections(overview)];
  const right = [traffic(overview), popularCard(overview.trending, 5), risingCard(overview.trending, 5)];
  return [
    h("h1", { class: "hidden" }, title),
    !overview.events && overview.takes_posts && firstSteps(),
    figures(overview),
    h("div", { class: "columns leading" }, h("div", { class: "stack" }, left), h("div", { class: "stack" }, right)),
  ];
}

const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count, 0);

function firstSteps() {
  const event = `{"session": "s-1", "time": '$(date +%s)', "item": "tea"}`;
  const token = sessionStorage.getItem("token") ? `-H "Authorization: Bearer $CLICKWAKE_TOKEN" ` : "";
  const command = `curl ${new URL("v1/events", location)} ${token}-d '${event}'`;
  return card("No events yet", h("p", {}, "Send one, and it shows here within a second:"), h("pre", {}, command));
}

function figures(overview) {
  const { rates, buy_rate: buyRate, buy_rate_sessions: sessions, open_sessions: open } = overview;
  const rate = rates.at(-1);
  const among = sessions ? `of the last ${counted(sessions, "session")}` : "of all closed sessions";
  return tiles(
    [
      "Events a second",
      rate === undefined ? "…" : number(rate, rate < 10 ? 1 : 0),
      `${number(overview.events)} in all`,
    ],
    [
      "Open sessions",
      open === null ? "–" : number(open),
      open === null ? "unknown with --counts-only" : "not yet timed out",
    ],
    ["Buy rate", buyRate === null ? "–" : percent(buyRate, 1), buyRate === null ? "once sessions have closed" : among],
    ["Lag", number(overview.lag), "events not yet counted"],
    ["Rejected", number(total(overview.rejected)), "events in all"],
  );
}

function traffic({ rates }) {
  const seconds = rates.map((_, place) => place + 1 - rates.length);
  const style = { mode: "lines", fill: "tozeroy", fillcolor: colour("wash"), hovertemplate: "%{y}<extra></extra>" };
  const axes = {
    x: { range: [-Math.max(rates.length - 1, 30), 0], ticksuffix: " s" },
    y: { range: [0, 1.1 * Math.max(1, ...rates)] },
    low: true,
  };
  return card("Events a second", chart("Events a second, lately", [line("", seconds, rates, "accent", style)], axes));
}

function likeliest({ likeliest: sessions, model, scoring, clock }) {
  const whenEmpty = scoring ? "No session is open and still browsing." : "With --counts-only there are no scores.";
  const link = ({ session }) => h("a", { href: address("session", { id: session }) }, session);
  return card(
    "Most likely to buy",
    note(
      model || !scoring
        ? "Open sessions that have not bought yet. Choose one to see why."
        : "Every score is the shop's buy rate until the first model, which needs a few dozen closed sessions with a buy.",
    ),
    table(
      sessions,
      whenEmpty,
      ["Session", ({ latest }) => link(latest)],
      ["Chance", ({ latest }) => h("strong", {}, chance(latest.score)), "number"],
      ["Click by click", ({ scores }) => sparkline(scores)],
      ["Last item", ({ latest, title }) => itemLink({ item: latest.item, title }), "optional"],
      ["Last seen", ({ latest }) => ago(latest.time, clock), "number"],
    ),
  );
}

function rejections({ rejected, skipped, reasons, rejections: latest }) {
  const types = Object.entries(skipped).map(([name, count]) => `${name} (${number(count)})`);
  const example = ({ reason, source, raw }) => [h("small", {}, `${reason}, from ${source}`), h("code", {}, raw)];
  return card(
    "Rejections",
    table(
      Object.entries(rejected).sort((one, other) => other[1] - one[1]),
      "Nothing has been rejected.",
      ["Reason", ([reason]) => [reason, h("small", {}, reasons[reason])]],
      ["Events", ([, count]) => number(count), "number"],
    ),
    latest.length > 0 && table(latest.slice(0, 3), "", ["The latest", example]),
    types.length > 0 && note(`Skipped, as neither click, cart nor buy: ${types.slice(0, 10).join(", ")}.`),
  );
}
