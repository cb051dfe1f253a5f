// A page is { title, render } and, if it needs more than the overview, `load` and how often to repeat it.

import { drawCharts } from "./charts.js";
import { follow } from "./client.js";
import { h, update } from "./dom.js";
import { shopTime, useTimeZone } from "./format.js";
import * as item from "./item.js";
import * as items from "./items.js";
import * as model from "./model.js";
import * as now from "./now.js";
import { address, badge, card, empty, note } from "./parts.js";
import * as search from "./search.js";
import * as session from "./session.js";

const PAGES = { now, items, item, search, session, model };
const [main, source, connection, pause, searching, login] = [
  "main",
  "#source",
  "#connection",
  "#pause",
  "#search",
  "#login",
].map((selector) => document.querySelector(selector));
let overview, visit;
let paused = false;

function navigate() {
  const [, path, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  const name = Object.hasOwn(PAGES, path) ? path : "now";
  visit = { page: PAGES[name], parameters: Object.fromEntries(new URLSearchParams(query)), loadAt: 0 };
  document.title = `${visit.page.title} · Clickwake`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.dataset.pages.split(" ").includes(name) ? "page" : null;
  }
  main.replaceChildren();
  if (name !== "search" && overview) main.focus({ preventScroll: true });
  if (document.activeElement !== searching.q) searching.q.value = visit.parameters.q ?? "";
  scrollTo(0, 0);
  refresh();
}

async function refresh() {
  const current = visit;
  if (!overview) return;
  render();
  if (overview.starting || !current.page.load || performance.now() < current.loadAt) return;
  current.loadAt = Infinity;
  try {
    current.loaded = await current.page.load(current.parameters, current.loaded);
  } catch (error) {
    current.error = error.message;
  }
  current.loadAt = performance.now() + current.page.reloadMs;
  render();
}

function render() {
  useTimeZone(overview.timezone);
  update(
    source,
    overview.simulated && badge("Simulated data", "notice"),
    h("span", {}, overview.source),
    overview.clock && h("span", {}, `Shop time ${shopTime(overview.clock)} (${overview.timezone})`),
    overview.finished === true && badge("The log has ended"),
  );
  update(main, content());
  drawCharts();
}

function content() {
  if (overview.starting) {
    const bar = h("progress", { "aria-label": "Starting" });
    return card("Clickwake is starting", h("p", {}, overview.starting), bar, note("This page fills by itself."));
  }
  if (visit.page.load && !visit.loaded) return empty(visit.error ?? "Loading…");
  return visit.page.render(overview, visit.loaded, visit.parameters);
}

function showConnection(text) {
  update(connection, text);
  connection.classList.toggle("live", text === "Live");
  main.classList.toggle("stale", text !== "Live" && text !== "Paused");
}

function askForToken(refusal) {
  document.querySelector("#login-reason").textContent = refusal
    ? `That was refused: ${refusal} Enter the token in CLICKWAKE_TOKEN or --token-file.`
    : "Enter the one in CLICKWAKE_TOKEN or --token-file. It is kept until this tab closes.";
  login.showModal();
  return new Promise((resolve) => {
    login.onsubmit = (event) => event.preventDefault() ?? login.close();
    login.onclose = () => resolve(login.querySelector("input").value.trim());
  });
}

addEventListener("hashchange", navigate);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input")) return;
  event.preventDefault();
  searching.q.select();
});
searching.addEventListener("input", () => {
  const results = address("search", { q: searching.q.value });
  // Each letter would otherwise be a step for the back button.
  if (visit.page === search) location.replace(results);
  else location.assign(results);
});
searching.addEventListener("submit", (event) => {
  event.preventDefault();
  if (visit.page === search) main.querySelector("a")?.focus();
  else location.assign(address("search", { q: searching.q.value }));
});
pause.addEventListener("click", () => {
  paused = !paused;
  pause.textContent = paused ? "Resume" : "Pause";
});

navigate();
follow({
  askForToken,
  onLost: (reason) => showConnection(reason ?? "Reconnecting"),
  onOverview(latest) {
    showConnection(paused ? "Paused" : "Live");
    if (paused && overview) return;
    overview = latest;
    refresh();
  },
});
