"use strict";

// Draws a figure. What the user has zoomed into stays so when newer data comes.
function drawPlot(element, figure) {
  const config = { responsive: true, displaylogo: false, showSendToCloud: false, showTips: false };
  return Plotly.react(element, figure.data, { ...figure.layout, uirevision: true }, config);
}

// The figures that a page brings along are drawn one at a time, so that its top can be read at once.
(async () => {
  for (const data of document.querySelectorAll(".chart + script")) {
    await new Promise((resolve) => setTimeout(resolve));
    await drawPlot(data.previousElementSibling, JSON.parse(data.textContent)).catch(console.error);
  }
  document.body.dataset.drawn = "all";
})();
