// Plotly reads markup in labels, so no id or title is ever given to it.

import { h } from "./dom.js";

const loaded = new Promise((resolve) => {
  const script = h("script", { src: "static/plotly.min.js" });
  script.addEventListener("load", resolve);
  document.head.append(script);
});
const drawn = new Map();

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

export function chart(description, traces, { x = {}, y = {}, low = false }) {
  const axis = {
    gridcolor: colour("line"),
    linecolor: colour("line"),
    zeroline: false,
    fixedrange: true,
    automargin: true,
  };
  const node = h("div", { class: low ? "chart low" : "chart", role: "img", "aria-label": description });
  node.figure = {
    data: traces,
    layout: {
      font: { color: colour("quiet"), family: "system-ui, sans-serif" },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      margin: { l: 8, r: 16, t: 8, b: 8 },
      showlegend: traces.length > 1,
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
      xaxis: { ...axis, ...x },
      yaxis: { ...axis, ...y },
    },
    config: { displayModeBar: false, responsive: true },
  };
  return node;
}

export function line(name, x, y, colourName, more = {}) {
  return { name, x, y, mode: "lines+markers", line: { color: colour(colourName) }, marker: { size: 5 }, ...more };
}

/** Draw the charts whose figures have changed, and free those that have left the page. */
export async function drawCharts() {
  await loaded;
  for (const node of drawn.keys()) {
    if (!node.isConnected) {
      Plotly.purge(node);
      drawn.delete(node);
    }
  }
  for (const node of document.querySelectorAll(".chart")) {
    const figure = JSON.stringify(node.figure);
    if (drawn.get(node) !== figure) Plotly.react(node, JSON.parse(figure));
    drawn.set(node, figure);
  }
}

export function sparkline(scores) {
  const shown = scores.length > 1 ? scores : [scores[0], scores[0]];
  const points = shown.map((score, place) => `${(100 * place) / (shown.length - 1)},${30 - 30 * score}`).join(" ");
  const label = `Scores click by click: ${scores.map((score) => Math.round(100 * score)).join(", ")} percent`;
  return h(
    "svg",
    { class: "spark", viewBox: "0 0 100 30", role: "img", "aria-label": label },
    h("polyline", { points }),
  );
}
