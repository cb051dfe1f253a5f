import { chart, colour, line } from "./charts.js";
import { h } from "./dom.js";
import { number, percent, shopTime } from "./format.js";
import { card, columns, empty, note, tiles } from "./parts.js";

export const title = "Model";

const SHARE = { tickformat: ".0%", hoverformat: ".1%", rangemode: "tozero" };

export function render(overview) {
  const { periods, calibration, model } = overview;
  const heading = h("h1", { class: "hidden" }, title);
  if (!periods.length) return [heading, card("Nothing to measure yet", empty(whyEmpty(overview)))];
  const latest = periods.at(-1);
  const ends = periods.map((period) => shopTime(period.end));
  const series = (name, field, colourName) =>
    line(
      name,
      ends,
      periods.map((period) => period[field]),
      colourName,
    );
  const overTime = (name, remark, traces, y) => card(name, note(remark), chart(name, traces, { y }));
  return [
    heading,
    tiles(
      ["Model", `No. ${model}`, "it retrains by itself"],
      ["Ranking (AUC)", latest.auc.toFixed(2), "0.5 is guessing, 1 is perfect"],
      ["Top tenth of scores", `${latest.lift.toFixed(1)}×`, "the average buy rate"],
      [
        "“Likely” was right",
        latest.precision === null ? "–" : percent(latest.precision),
        `and found ${percent(latest.recall)} of buyers' clicks`,
      ],
    ),
    note(
      `Each score before a buy is checked once its session has closed. The figures above are for the latest period:
      ${number(latest.scores)} scores, up to ${shopTime(latest.end).slice(0, 16)}.`,
    ),
    columns(
      overTime(
        "Ranking over time",
        "How often a buyer's click scored above a non-buyer's (AUC).",
        [series("AUC", "auc", "accent")],
        {
          range: [Math.min(0.5, ...periods.map((period) => period.auc)), 1],
          hoverformat: ".3f",
        },
      ),
      card(
        "Calibration",
        note("On the diagonal, a score of 20% means that 20% went on to buy."),
        reliability(calibration),
      ),
    ),
    columns(
      overTime(
        "Predicted and actual buying",
        "The share of clicks whose session bought. Buyers click more, so it is above the buy rate.",
        [series("Predicted", "predicted", "accent"), series("Actual", "observed", "warm")],
        SHARE,
      ),
      overTime(
        "The “likely” flag",
        "How many flagged clicks were a buyer's (precision), and how many of the buyers' were flagged (recall).",
        [series("Precision", "precision", "accent"), series("Recall", "recall", "warm")],
        SHARE,
      ),
    ),
  ];
}

function whyEmpty({ scoring, model, sessions_in_a_period: sessions }) {
  if (!scoring) return "With --counts-only there is no purchase model.";
  if (!model) return "The first model is trained once a few dozen sessions with a buy have closed.";
  return `Model ${model} is scoring. Its quality shows here once this server has seen an hour of sessions close, ${sessions} of them with a buy.`;
}

function reliability({ predicted, observed }) {
  const end = 1.05 * Math.max(...predicted, ...observed);
  const diagonal = {
    name: "Perfect",
    x: [0, end],
    y: [0, end],
    mode: "lines",
    line: { color: colour("quiet"), dash: "dot", width: 1 },
  };
  const axis = (text) => ({ ...SHARE, title: { text }, range: [0, end] });
  const traces = [line("Each tenth of the scores", predicted, observed, "accent", { marker: { size: 8 } }), diagonal];
  return chart("Actual against predicted buying", traces, { x: axis("Predicted"), y: axis("Actually bought") });
}
