// Turns the figures that figure.py packed into the page into plotly's.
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

// Undoes the escaping that keeps users' text from being plotly's markup.
const plain = (text) => String(text).replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");

// A fresh copy each time, since plotly writes into the figures that it is given.
function unpack(value) {
  if (Array.isArray(value)) return value.map(unpack);
  if (!isObject(value)) return value;
  return "$" in value ? unpack(PARTS[value.$]) : mapValues(value, unpack);
}

function splitTrace({ split, ...trace }) {
  if (!split) return [trace];
  const { codes, groups } = split;
  const traces = groups.map(({ behind, label, ...group }, code) => {
    const pick = (value) => {
      if (Array.isArray(value)) return value.filter((_, i) => codes[i] === code);
      return isObject(value) ? mapValues(value, pick) : value;
    };
    const own = pick(trace);
    if (label !== undefined) own.text ??= Array.isArray(label) ? label : own.x.map(() => label);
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
  for (const trace of traces) trace.fullName ??= trace.name;
  for (const axis of ["x", "y"]) {
    // Plotly would read labels such as 001 or 2020-01 as numbers or dates.
    if (traces.some((trace) => typeof trace[axis]?.[0] === "string")) {
      layout[`${axis}axis`] = { type: "category", ...layout[`${axis}axis`] };
    }
    // With a number format, hover would give a labelled place by its position.
    if (layout[`${axis}axis`]?.ticktext) {
      for (const trace of traces) {
        trace.hovertemplate &&= trace.hovertemplate.replaceAll(`%{${axis}:.4~g}`, `%{${axis}}`);
      }
    }
  }
  const captions = (layout.shapes ?? []).filter((shape) => shape.caption).map((shape) => captionOf(shape, layout));
  layout.annotations = [...(layout.annotations ?? []), ...captions];
  return { data: traces, layout: { template: TEMPLATE, height: HEIGHT, ...layout }, config: CONFIG };
}

// Equal for figures of the same points on the same axes, such as the colourings of a map.
function groundOf(packed) {
  const { x, y, z } = PARTS[packed.data[0]?.$] ?? {};
  const { xaxis, yaxis } = PARTS[packed.layout.$];
  return JSON.stringify([x, y, z, xaxis, yaxis]);
}

const isCloud = (trace) => trace.mode === "markers";
const isHidden = (trace) => trace.visible === "legendonly";
const fullName = (trace) => plain(trace.fullName ?? trace.name ?? "");
const namesOf = (trace) => (Array.isArray(trace.hovertext) ? trace.hovertext.map(plain) : []);
