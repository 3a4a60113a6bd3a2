// Draws the figures that figure.py packed into the page, and works its menus, tables and downloads.
"use strict";

const PARTS = JSON.parse(document.getElementById("figure_parts").textContent);
const AXIS = {
  automargin: true,
  gridcolor: "#eef0f3",
  linecolor: "#c6cbd4",
  showline: true,
  ticklabelstandoff: 4,
  zeroline: false,
  zerolinecolor: "#9ca3af",
  title: { standoff: 10, font: { size: 12.5 } },
};
const TEMPLATE = {
  layout: {
    font: { family: "Helvetica, Arial, sans-serif", size: 12, color: "#374151" },
    margin: { t: 24, r: 16, b: 48, l: 56 },
    hovermode: "closest",
    hoverlabel: { bgcolor: "white", bordercolor: "#c6cbd4", font: { color: "#1f2937" }, namelength: -1 },
    xaxis: AXIS,
    yaxis: AXIS,
  },
};
// Only the buttons that move the view: plotly's others upload the chart or repeat our downloads.
const CONFIG = { displaylogo: false, responsive: true, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d"]] };
const HEIGHT = 380;

const isObject = (value) => value !== null && typeof value === "object" && !Array.isArray(value);
const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));

// A fresh copy each time, since plotly writes into the figures that it is given.
function unpack(value) {
  if (Array.isArray(value)) return value.map(unpack);
  if (!isObject(value)) return value;
  return "$" in value ? unpack(PARTS[value.$]) : mapValues(value, unpack);
}

function splitTrace({ split, ...trace }) {
  if (!split) return [trace];
  const { codes, groups } = split;
  const traces = groups.map(({ behind, ...group }, code) => {
    const pick = (value) => {
      if (Array.isArray(value)) return value.filter((_, i) => codes[i] === code);
      return isObject(value) ? mapValues(value, pick) : value;
    };
    const own = pick(trace);
    return { behind, trace: { ...own, ...group, marker: { ...own.marker, ...group.marker }, legendrank: code + 1 } };
  });
  return [...traces.filter((t) => t.behind), ...traces.filter((t) => !t.behind)]
    .map((t) => t.trace)
    .filter((t) => t.x.length);
}

let webgl;
const hasWebGL = () => (webgl ??= Boolean(document.createElement("canvas").getContext("webgl")));
const asVectors = (trace) => (trace.type === "scattergl" ? { ...trace, type: "scatter" } : trace);

// The label of a line across the chart. Plotly cuts a shape's own label off at the chart's edge.
function captionOf({ caption, x0, y0, xref }, layout) {
  const along = (axis, value) => (axis?.type === "log" ? Math.log10(value) : value);
  const place =
    xref === "paper"
      ? { xref, x: 1, xanchor: "right", y: along(layout.yaxis, y0) }
      : { yref: "paper", y: 1, xanchor: "center", x: along(layout.xaxis, x0) };
  return { text: caption, showarrow: false, yanchor: "bottom", font: { size: 11 }, ...place };
}

function toPlotly(packed) {
  const { data, layout } = unpack(packed);
  const traces = data.flatMap(splitTrace).map((t) => (t.type === "scattergl" && !hasWebGL() ? asVectors(t) : t));
  for (const axis of ["x", "y"]) {
    // Plotly would read labels such as 001 or 2020-01 as numbers or dates.
    if (traces.some((trace) => typeof trace[axis]?.[0] === "string")) {
      layout[`${axis}axis`] = { type: "category", ...layout[`${axis}axis`] };
    }
  }
  const captions = (layout.shapes ?? []).filter((shape) => shape.caption).map((shape) => captionOf(shape, layout));
  layout.annotations = [...(layout.annotations ?? []), ...captions];
  return { data: traces, layout: { template: TEMPLATE, height: HEIGHT, ...layout }, config: CONFIG };
}

class Chart {
  // `choices` maps a menu's label to the chosen option, for all the charts of a section.
  constructor(element, choices, onChoice) {
    Object.assign(this, { element, choices, onChoice });
    this.plot = element.querySelector(".plot");
    this.view = JSON.parse(element.querySelector("script").textContent);
    this.menus = [];
    for (const button of element.querySelectorAll("[data-format]")) {
      button.onclick = () => this.download(button.dataset.format);
    }
  }

  // The menu at this depth, kept while its options stay the same so that it keeps the focus.
  menu(depth, view) {
    if (this.menus[depth]?.view !== view) {
      const label = document.createElement("label");
      const select = document.createElement("select");
      for (const [name] of view.options) select.add(new Option(name, name));
      select.onchange = () => this.onChoice(view.label, select.value);
      label.append(view.label, select);
      for (const stale of this.menus.splice(depth)) stale.label.remove();
      this.element.querySelector(".menus").append(label);
      this.menus.push({ view, label, select });
    }
    return this.menus[depth].select;
  }

  async draw() {
    let view = this.view;
    let depth = 0;
    while (view.options) {
      const chosen = Math.max(0, view.options.findIndex(([name]) => name === this.choices.get(view.label)));
      this.menu(depth++, view).selectedIndex = chosen;
      view = view.options[chosen][1];
    }
    for (const stale of this.menus.splice(depth)) stale.label.remove();
    if (view === this.drawn) return;
    this.drawn = view;
    const figure = toPlotly(view);
    this.plot.style.height = `${figure.layout.height}px`;
    await Plotly.react(this.plot, figure);
  }

  download(format) {
    const { data, layout, clientWidth: width, clientHeight: height } = this.plot;
    const options = { format, width, height, scale: format === "png" ? 3 : 1, filename: this.element.id };
    Plotly.downloadImage({ data: data.map(asVectors), layout }, options);
  }
}

async function drawAll(charts) {
  document.body.setAttribute("aria-busy", "true");
  for (const chart of charts) {
    await chart.draw().catch(console.error);
    // Lets the browser paint and scroll between charts.
    await new Promise((resume) => setTimeout(resume));
  }
  document.body.setAttribute("aria-busy", "false");
}

function chartsOf(section) {
  const choices = new Map();
  const onChoice = (label, option) => {
    choices.set(label, option);
    drawAll(charts);
  };
  const charts = [...section.querySelectorAll("figure.chart")].map((e) => new Chart(e, choices, onChoice));
  return charts;
}

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const sign = header.getAttribute("aria-sort") === "descending" ? 1 : -1;
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const text = (row) => row.cells[header.cellIndex].textContent;
  const number = (row) => Number(text(row).replaceAll(",", "")) || 0;
  const compare = header.classList.contains("number")
    ? (a, b) => number(a) - number(b)
    : (a, b) => text(a).localeCompare(text(b), "en", { numeric: true });
  body.append(...[...body.rows].sort((a, b) => sign * compare(a, b)));
}

for (const header of document.querySelectorAll("th")) header.onclick = () => sortBy(header);
drawAll([...document.querySelectorAll("section")].flatMap(chartsOf));
