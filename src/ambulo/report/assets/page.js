"use strict";
const CONFIG = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
  toImageButtonOptions: { format: "svg" },
};
const style = () => ({
  margin: { l: 56, r: 12, t: 28, b: 44 },
  font: { family: "system-ui, sans-serif", size: 12, color: "#1c2630" },
  legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
});
const dataOf = (parent) => JSON.parse(parent.querySelector("script").textContent);
const bytesOf = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));

// Bins come as runs of [start in seconds, count]; a null between two runs keeps the line from bridging the gap.
function series(recording, text, scale, unit_s) {
  const values = bytesOf(text), x = [], y = [];
  const perBin = values.length / recording.runs.reduce((sum, run) => sum + run[1], 0);
  let next = 0;
  for (const [start_s, count] of recording.runs) {
    for (let i = 1; i <= count * perBin; i++) {
      x.push((start_s + (i * recording.bin_s) / perBin) / unit_s);
      y.push((values[next++] * scale) / 255);
    }
    x.push(null);
    y.push(null);
  }
  return { x, y, type: "scatter", mode: "lines" };
}

function spans(intervals, name, colour, yaxis, low, high, unit_s) {
  const x = intervals.flatMap(([start, end]) => [start / unit_s, start / unit_s, end / unit_s, end / unit_s, null]);
  const y = intervals.flatMap(() => [low, high, high, low, null]);
  return { x, y, name, yaxis, mode: "lines", fill: "toself", fillcolor: colour, line: { width: 0.5, color: colour }, hoverinfo: "skip" };
}

function drawTimeline(target, recording) {
  const [unit_s, unit] = recording.end_s - recording.start_s > 7200 ? [3600, "h"] : [1, "s"];
  const top = recording.signal_max, threshold = recording.threshold;
  const range = [recording.start_s / unit_s, recording.end_s / unit_s];
  const traces = [
    spans(recording.episodes, "Detected freeze", "rgba(213,94,0,0.28)", "y", 0, top, unit_s),
    spans(recording.gaps, "Not measured", "rgba(120,130,140,0.3)", "y", 0, top, unit_s),
    spans(recording.labelled, "Labelled freeze", "#009e73", "y3", 0, 1, unit_s),
    spans(recording.unjudged, "Not labelled", "#dde3e8", "y3", 0, 1, unit_s),
    { ...series(recording, recording.signal, top, unit_s), name: "Acceleration", showlegend: false, line: { width: 1, color: "#22384a" } },
    { ...series(recording, recording.probability, 1, unit_s), name: "Probability", showlegend: false, yaxis: "y2", line: { width: 1.5, color: "#d55e00" } },
    { x: range, y: [threshold, threshold], name: "Threshold", yaxis: "y2", mode: "lines", line: { width: 1, dash: "dot", color: "#55616d" } },
  ];
  Plotly.react(target, traces, {
    ...style(),
    showlegend: true,
    xaxis: { title: { text: `Time (${unit}): drag to zoom, double-click to go back` }, anchor: "y2", range, zeroline: false },
    yaxis: { title: { text: "Acceleration (m/s²)" }, domain: [0.38, 1], range: [recording.signal_min, top], fixedrange: true },
    yaxis3: { domain: [0.31, 0.35], range: [0, 1], visible: false, fixedrange: true },
    yaxis2: { title: { text: "P(frozen)" }, domain: [0, 0.27], range: [-0.03, 1.03], fixedrange: true },
  }, CONFIG);
}

function drawFigure(target, { data, layout }) {
  Plotly.react(target, data, { ...style(), ...layout }, CONFIG);
}

for (const box of document.querySelectorAll(".timelines, .gallery")) {
  const items = dataOf(box), select = box.querySelector("select");
  const paint = box.matches(".gallery") ? drawFigure : drawTimeline;
  const draw = () => paint(box.querySelector(".timeline, .plot"), items[select.selectedIndex]);
  select.onchange = draw;
  box.querySelectorAll(".picker button").forEach((button, forward) => {
    button.onclick = () => {
      select.selectedIndex = (select.selectedIndex + (forward ? 1 : items.length - 1)) % items.length;
      draw();
    };
  });
  draw();
}

for (const figure of document.querySelectorAll("figure")) {
  setTimeout(() => drawFigure(figure.querySelector(".plot"), dataOf(figure)));
}

for (const heading of document.querySelectorAll("th")) {
  heading.title = "Sort";
  heading.onclick = () => {
    const body = heading.closest("table").tBodies[0], sign = (heading.dataset.sign = -(heading.dataset.sign || 1));
    const text = (row) => row.cells[heading.cellIndex].textContent;
    const numeric = [...body.rows].every((row) => /^(–$|[-+<]?\d+\.?\d*(%|$| ))/.test(text(row)));
    const value = (row) => (text(row) === "–" ? sign * 1e99 : parseFloat(text(row).replace("<", "")));
    body.append(...[...body.rows].sort((a, b) => sign * (numeric ? value(a) - value(b) : text(a).localeCompare(text(b)))));
  };
}
