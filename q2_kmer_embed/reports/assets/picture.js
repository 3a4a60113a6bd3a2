// A chart as a file: all vectors, under a caption that says what it shows.
"use strict";

const CAPTION = { size: 13, line: 18, margin: 10, font: "Helvetica, Arial, sans-serif" };
const PNG_SCALE = 3;

function svgElement(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// The colour of a heatmap's cell. A gradient on a canvas reads any notation of colour.
function colourScale({ colorscale, reversescale, zmin, zmax }) {
  const steps = 256;
  const pen = create("canvas", { width: steps, height: 1 }).getContext("2d");
  pen.fillStyle = pen.createLinearGradient(0, 0, steps, 0);
  for (const [place, colour] of colorscale) pen.fillStyle.addColorStop(reversescale ? 1 - place : place, colour);
  pen.fillRect(0, 0, steps, 1);
  const { data } = pen.getImageData(0, 0, steps, 1);
  return (z) => {
    const step = Math.round((steps - 1) * Math.min(1, Math.max(0, (z - zmin) / (zmax - zmin))));
    return `rgb(${data.slice(4 * step, 4 * step + 3).join()})`;
  };
}

// Plotly paints a heatmap as a bitmap. `x` and `y` are the edges of its cells.
function heatmapCells({ x, y, z, trace }, { xaxis, yaxis }) {
  const colour = colourScale(trace);
  const span = (axis, edges, i, gap) => {
    const [from, to] = [axis.c2p(edges[i]), axis.c2p(edges[i + 1])];
    return [Math.min(from, to) + gap / 2, Math.max(0, Math.abs(to - from) - gap)].map((n) => n.toFixed(2));
  };
  const group = svgElement("g", { class: "cells", "shape-rendering": "crispEdges" });
  z.forEach((values, row) =>
    values.forEach((value, column) => {
      if (!Number.isFinite(value)) return;
      const [left, width] = span(xaxis, x, column, trace.xgap);
      const [top, height] = span(yaxis, y, row, trace.ygap);
      group.append(svgElement("rect", { x: left, y: top, width, height, fill: colour(value) }));
    }),
  );
  return group;
}

function wrapped(text, width) {
  const pen = create("canvas").getContext("2d");
  pen.font = `bold ${CAPTION.size}px ${CAPTION.font}`;
  const lines = [""];
  for (const word of text.match(/\S{1,40}\s*/gu) ?? []) {
    if (pen.measureText(lines.at(-1) + word).width > width) lines.push("");
    lines[lines.length - 1] += word;
  }
  return lines;
}

async function svgOf(plot, title, details) {
  const { width, height } = plot._fullLayout;
  const figure = { data: plot.data.map(asVectors), layout: plot.layout };
  const text = await Plotly.toImage(figure, { format: "svg", width, height, imageDataOnly: true });
  const chart = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
  const heatmaps = plot.calcdata.map(([first]) => first).filter(({ trace }) => trace.type === "heatmap");
  chart.querySelectorAll(".hm image").forEach((image, i) => image.replaceWith(heatmapCells(heatmaps[i], plot._fullLayout)));

  const room = width - 2 * CAPTION.margin;
  const heading = wrapped(title, room);
  const lines = [...heading, ...(details ? wrapped(details, room) : [])].map((line, i) => {
    const font = { "font-family": CAPTION.font, "font-size": CAPTION.size, "font-weight": i < heading.length ? 700 : 400 };
    return svgElement("text", { x: CAPTION.margin, y: CAPTION.line * (i + 1), fill: "#1f2937", ...font }, line);
  });
  const top = CAPTION.line * lines.length + CAPTION.margin;
  const size = { width, height: height + top };
  const paper = svgElement("rect", { ...size, fill: "white" });
  const body = svgElement("g", { transform: `translate(0 ${top})` }, ...chart.childNodes);
  const whole = svgElement("svg", { ...size, viewBox: `0 0 ${width} ${size.height}` }, paper, ...lines, body);
  return new XMLSerializer().serializeToString(whole);
}

async function pngOf(svg) {
  const image = create("img", { src: URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" })) });
  await image.decode();
  URL.revokeObjectURL(image.src);
  const canvas = create("canvas", { width: PNG_SCALE * image.width, height: PNG_SCALE * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}
