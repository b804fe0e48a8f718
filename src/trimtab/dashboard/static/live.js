"use strict";

const PAUSE = 300; // milliseconds between looks for news
const main = document.querySelector("main");
const statusLine = document.getElementById("status");
const versions = new Map();
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

// The body at that address, or null if it is as it was last time.
async function fetchNews(address) {
  const headers = versions.has(address) ? { "If-None-Match": versions.get(address) } : {};
  const response = await fetch(address, { headers, cache: "no-store" }).catch(() => {
    throw new Error("The dashboard has stopped. This is the last that it showed.");
  });
  if (response.status === 304) return null;
  const body = await response.text();
  if (!response.ok) throw new Error(parse(body).getElementById("problem")?.textContent ?? response.statusText);
  if (response.headers.has("ETag")) versions.set(address, response.headers.get("ETag"));
  return body;
}

// Keeps what the user has done there: ticks, open details, and how far a table is scrolled.
function replaceContent(element, html) {
  if ((element.shownHtml ?? element.innerHTML) === html) return;
  const all = (selector) => [...element.querySelectorAll(selector)];
  const ticked = all(":checked").map((box) => box.value);
  const open = all("details").map((details) => details.open);
  const scrolled = all(".scroll, pre").map((box) => box.scrollLeft);
  element.innerHTML = element.shownHtml = html;
  all("[type=checkbox]").forEach((box) => (box.checked = ticked.includes(box.value)));
  all("details").forEach((details, index) => (details.open = open[index]));
  all(".scroll, pre").forEach((box, index) => (box.scrollLeft = scrolled[index] ?? 0));
}

// A part that changed between a press and its release would swallow the click.
let pressedAt = -Infinity;
addEventListener("pointerdown", () => (pressedAt = performance.now()));
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (pressedAt = -Infinity));
async function untilReleased() {
  while (performance.now() - pressedAt < 5000) await sleep(50);
}

async function refreshPage() {
  const body = await fetchNews(location.pathname + location.search);
  if (body === null) return;
  await untilReleased();
  const parts = [...parse(body).querySelectorAll("main [data-live], main [data-source]")];
  parts.forEach((part, index) => {
    const shown = document.getElementById(part.id);
    if (shown && "live" in part.dataset) replaceContent(shown, part.innerHTML);
    if (!shown) document.getElementById(parts[index - 1]?.id)?.after(part); // a plot that has come to apply
  });
}

let plotly; // loaded only by pages that have plots
function loadPlotly() {
  return (plotly ??= new Promise((onload, onerror) =>
    document.head.append(Object.assign(document.createElement("script"), { src: "/assets/plotly.js", onload, onerror })),
  ));
}

async function refreshPanel(section) {
  const [plot, content] = [section.querySelector(".chart"), section.querySelector(".content")];
  const [body] = await Promise.all([fetchNews(section.dataset.source), plot && loadPlotly()]);
  if (body === null) return;
  await untilReleased();
  const { html, figure } = JSON.parse(body);
  replaceContent(content, html);
  content.classList.toggle("quiet", Boolean(plot));
  if (!plot) return;
  plot.style.minHeight = `${figure.layout.height}px`;
  const isNew = !plot.on;
  await drawPlot(plot, figure);
  if (isNew && main.dataset.trials) {
    plot.on("plotly_click", ({ points: [{ customdata }] }) => {
      if (Number.isInteger(customdata)) location.assign(`${main.dataset.trials}/${customdata}`);
    });
  }
}

// Only the panels in sight are worked out.
async function refreshPanels(selector) {
  for (const section of main.querySelectorAll(selector)) {
    const { top, bottom } = section.getBoundingClientRect();
    if (bottom < 0 || top > innerHeight + 200) continue;
    await refreshPanel(section).catch((error) => {
      versions.delete(section.dataset.source);
      replaceContent(section.querySelector(".content"), Object.assign(new Option(), { text: error.message }).innerHTML);
    });
  }
}

// Rests for `rest` times as long as the work took, so that watching leaves the processor to the trials.
async function repeat(work, rest) {
  for (;;) {
    const began = performance.now();
    if (!document.hidden) await work();
    const [place, until] = [scrollY, performance.now() + Math.min(rest * (performance.now() - began), 20000)];
    do await sleep(PAUSE);
    while (performance.now() < until && scrollY === place);
  }
}

function showStatus(problem) {
  statusLine.textContent = problem?.message ?? "Live";
  statusLine.className = problem ? "failed" : "running";
}

async function follow() {
  const refresh = () => refreshPage().then(showStatus, showStatus);
  const refreshQuickPanels = () => refreshPanels("[data-source][data-quick]");
  showStatus();
  if (document.getElementById("reading")) await Promise.allSettled([loadPlotly(), refresh()]);
  repeat(refresh, 0);
  await refreshQuickPanels(); // models are fitted only once the first plot shows, which they would delay
  repeat(refreshQuickPanels, 0);
  repeat(() => refreshPanels("[data-source]:not([data-quick])"), 3);
}

if (!document.getElementById("problem")) follow();
