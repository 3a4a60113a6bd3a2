// What a reader adds to a chart: marks on what a search finds, and pinned labels.
"use strict";

const RING = { symbol: "circle-open", size: 13, color: "#111827", line: { width: 1.5 } };
const BAND = { type: "rect", fillcolor: "#ee773322", line: { color: "#ee7733", width: 1.5 } };

// Everything in a trace that has a name: a point, or the band of a bar, a row or a column.
function targetsOf(trace) {
  const band = (axis, place, name) => ({ axis, place, texts: [plain(name)] });
  if (trace.type === "heatmap") {
    return ["x", "y"].flatMap((axis) => (trace.names?.[axis] ?? []).map((name, i) => band(axis, i, name)));
  }
  const names = Array.isArray(trace.hovertext) ? trace.hovertext : [];
  if (trace.type === "bar") {
    const axis = trace.orientation === "h" ? "y" : "x";
    const bands = names.map((name, i) => band(axis, trace[axis]?.[i] ?? i, name));
    return bands.filter(({ place }) => typeof place === "number");
  }
  if (!names.length && !(isCloud(trace) && Array.isArray(trace.text))) return [];
  return trace.y.map((y, i) => ({ x: trace.x?.[i] ?? i, y, texts: [names[i] ?? "", trace.text?.[i] ?? ""].map(plain) }));
}

// Marks what matches the query, by its own label or by its row of the data, and counts it.
function markMatches({ data, layout }, query, sheet) {
  const targets = data.flatMap(targetsOf);
  const texts = [...targets.flatMap((target) => target.texts), ...sheet.rows.flatMap((row) => sheet.texts(row))];
  const matches = matcher(query, texts);
  const ids = new Set(sheet.matching(matches).rows.map(({ cells }) => textOf(cells[0])));
  const found = targets.filter((target) => target.texts.some(matches) || ids.has(target.texts[0]));

  const distinct = (items, key) => [...new Map(items.map((item) => [key(item), item])).values()];
  const bands = distinct(found.filter((t) => t.axis), (t) => t.axis + t.place).map(({ axis, place }) => {
    const across = axis === "x" ? "y" : "x";
    const along = { [`${axis}0`]: place - 0.5, [`${axis}1`]: place + 0.5 };
    return { ...BAND, ...along, [`${across}ref`]: "paper", [`${across}0`]: 0, [`${across}1`]: 1 };
  });
  layout.shapes = [...(layout.shapes ?? []), ...bands];
  const points = distinct(found.filter((t) => !t.axis), (t) => [t.x, t.y, t.texts[0]].join());
  if (points.length) {
    layout.showlegend ??= data.length > 1;
    // WebGL traces are drawn over all others.
    const type = data.some((trace) => trace.type === "scattergl") ? "scattergl" : "scatter";
    const places = { x: points.map((point) => point.x), y: points.map((point) => point.y) };
    data.push({ type, mode: "markers", ...places, marker: { ...RING }, hoverinfo: "skip", showlegend: false, rings: true });
  }
  return bands.length + points.length;
}

// Plotly's hover prefers a small marker to a large one that covers it.
function hoverInFront(plot, event) {
  if (!plot.data?.some((trace) => trace.inFront)) return;
  const { xaxis, yaxis } = plot._fullLayout;
  const area = plot.querySelector(".nsewdrag").getBoundingClientRect();
  const [left, top] = [event.clientX - area.left, event.clientY - area.top];
  const underPointer = ({ x, y, marker }) =>
    x.some((_, i) => Math.hypot(xaxis.d2p(x[i]) - left, yaxis.d2p(y[i]) - top) <= marker.size / 2 + 1);
  const front = plot.data.findLastIndex((trace) => trace.inFront && !isHidden(trace) && underPointer(trace));
  for (const [{ trace }] of plot.calcdata) {
    trace.hoverinfo = front < 0 || trace.index === front ? plot.data[trace.index].hoverinfo : "skip";
  }
}

// The hover label, kept below the chart as text. Its button copies the id, if there is one.
function pin(list, plot, point) {
  const linesOf = (text) => (text.querySelector(".line") ? [...text.querySelectorAll(".line")] : [text]);
  const lines = [".nums", ".name"].flatMap((part) => [...plot.querySelectorAll(`.hovertext ${part}`)]).flatMap(linesOf);
  const label = lines.map((line) => line.textContent).filter(Boolean).join(" · ");
  if (!label || [...list.children].some((item) => item.firstChild.textContent === label)) return;
  const id = point.hovertext ? plain(point.hovertext) : label;
  const copier = create("button", { className: "copy", onclick: () => copy(id, copier) }, "Copy");
  const remover = create("button", { ariaLabel: "Unpin", onclick: () => remover.parentNode.remove() }, "✕");
  list.append(create("li", {}, create("span", {}, label), copier, remover));
}
