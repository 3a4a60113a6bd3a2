// A chart: its menus, the view that it keeps, and what it downloads.
"use strict";

const AXES = ["xaxis", "yaxis"];
const LEGEND_ABOVE = { orientation: "h", x: 0, xanchor: "left", y: 1.02, yanchor: "bottom" };
// A legend beside the plot moves above it, if the plot has less than this share of the width.
const LEAST_PLOT_SHARE = 0.5;

class Chart extends Block {
  menus = [];
  query = "";
  found = 0;

  constructor(element, choose) {
    super(element);
    this.choose = choose;
    this.plot = element.querySelector(".plot");
    this.pins = element.querySelector(".pins");
    this.view = JSON.parse(element.querySelector("script").textContent);
    this.warning = create("p", { className: "warning", hidden: true });
    element.querySelector(".menus").append(this.warning);
    this.plot.addEventListener("mousemove", (event) => hoverInFront(this.plot, event), { capture: true });
  }

  // The menu at this depth, kept while its options stay the same so that it keeps the focus.
  menu(depth, view) {
    if (this.menus[depth]?.view !== view) {
      const select = create("select", { autocomplete: "off" });
      for (const { key, text } of view.options) select.add(new Option(text, key));
      select.onchange = () => this.choose([[view.label, select.value]]);
      const label = create("label", {}, view.label, select);
      for (const stale of this.menus.splice(depth)) stale.label.remove();
      this.warning.before(label);
      this.menus.push({ view, label, select });
    }
    return this.menus[depth];
  }

  // Sets the menus to the page's choices, and gives the figure that they lead to.
  follow(choices) {
    let view = this.view;
    let depth = 0;
    const lacking = [];
    while (view.options) {
      const wanted = choices.get(view.label);
      const position = view.options.findIndex(({ key }) => key === wanted);
      const menu = this.menu(depth++, view);
      menu.select.selectedIndex = Math.max(0, position);
      menu.chosen = view.options[menu.select.selectedIndex];
      if (wanted !== null && position < 0) {
        lacking.push(`${view.label} “${wanted}” is not in this chart, which shows “${menu.chosen.text}”.`);
      }
      view = menu.chosen.view;
    }
    for (const stale of this.menus.splice(depth)) stale.label.remove();
    Object.assign(this.warning, { textContent: lacking.join(" "), hidden: !lacking.length });
    return view;
  }

  async update({ choices, query }, resized) {
    const view = this.follow(choices);
    if (view === this.drawn && query === this.query && !resized) return;
    const figure = toPlotly(view);
    const sameGround = this.drawn && groundOf(view) === groundOf(this.drawn);
    if (sameGround) this.keepView(figure, view === this.drawn);
    Object.assign(this, { drawn: view, query });
    this.found = query ? markMatches(figure, query, await this.sheet()) : 0;
    this.plot.style.height = `${figure.layout.height}px`;
    if (sameGround) {
      await Plotly.react(this.plot, figure);
    } else {
      this.pins.replaceChildren();
      await Plotly.newPlot(this.plot, figure);
      this.home = AXES.map((axis) => [...this.plot._fullLayout[axis].range]);
      this.listen();
    }
    await this.makeRoom();
    this.offerDownloads();
  }

  keepView({ data, layout }, sameTraces) {
    for (const axis of AXES) {
      const { autorange, range } = this.plot.layout[axis] ?? {};
      if (range && !autorange) layout[axis] = { ...layout[axis], range: [...range], autorange: false };
    }
    if (sameTraces) data.forEach((trace, i) => (trace.visible = this.plot.data[i].visible));
  }

  listen() {
    const { plot } = this;
    plot.on("plotly_click", ({ points }) => pin(this.pins, plot, points[0]));
    // Plotly would refit a map to the groups that are left.
    plot.on("plotly_legendclick", () => {
      if (plot.data.some(isCloud)) for (const axis of AXES) plot.layout[axis].autorange = false;
    });
    for (const event of ["plotly_restyle", "plotly_relayout"]) plot.on(event, () => this.offerDownloads());
  }

  // Keeps a legend from crushing the plot, and grows the chart until all of the legend shows.
  async makeRoom() {
    const drawn = () => this.plot._fullLayout;
    if (!drawn().showlegend || !drawn().legend) return;
    if (drawn().legend.orientation === "v" && drawn()._size.w < LEAST_PLOT_SHARE * drawn().width) {
      await Plotly.relayout(this.plot, { legend: { ...this.plot.layout.legend, ...LEGEND_ABOVE } });
    }
    const { legend, height, margin, _size: area } = drawn();
    const extra = legend.orientation === "h" ? legend._height - margin.t : legend._height - area.h;
    if (!(extra > 10)) return;
    this.plot.style.height = `${height + extra}px`;
    await Plotly.relayout(this.plot, { height: height + extra, "legend.maxheight": legend._height + 1 });
  }

  get traces() {
    return this.plot.data.filter((trace) => !trace.rings);
  }

  // Whether the reader has moved the view so that it may lack some of the chart.
  get zoomed() {
    return AXES.some((axis, i) => {
      const { range, autorange } = this.plot._fullLayout[axis];
      const [low, high] = [Math.min(...this.home[i]), Math.max(...this.home[i])];
      // Less than this is the padding around markers, which changes with the plot's size.
      const slack = 0.02 * (high - low);
      return !autorange && (Math.min(...range) > low + slack || Math.max(...range) < high - slack);
    });
  }

  showing() {
    const parts = this.menus.map(({ view, chosen }) => `${view.label}: ${chosen.text}`);
    const listed = this.traces.filter((trace) => trace.showlegend !== false);
    const [hidden, left] = [listed.filter(isHidden), listed.filter((trace) => !isHidden(trace))];
    if (hidden.length) {
      const [word, traces] = left.length && left.length <= hidden.length ? ["Only", left] : ["Without", hidden];
      parts.push(`${word}: ${traces.map(fullName).join(", ")}`);
    }
    if (this.found) parts.push(`Marked: ${this.query}`);
    if (this.zoomed) parts.push("Zoomed");
    return parts;
  }

  async narrowedByMenus() {
    const narrow = (sheet, { view, chosen }) =>
      sheet.narrowed(view.label, view.options.map(({ key }) => key), [chosen.key]);
    return this.menus.reduce(narrow, await this.sheet());
  }

  // The ids of the points that are in view.
  pointsShown() {
    const { xaxis, yaxis } = this.plot._fullLayout;
    const within = (axis, value) => axis.d2p(value) >= 0 && axis.d2p(value) <= axis._length;
    return this.traces
      .filter((trace) => isCloud(trace) && !isHidden(trace))
      .flatMap((trace) => namesOf(trace).filter((_, i) => within(xaxis, trace.x[i]) && within(yaxis, trace.y[i])));
  }

  async narrowed() {
    const sheet = await this.narrowedByMenus();
    const points = new Set(this.traces.filter(isCloud).flatMap(namesOf));
    const byPoint = sheet.rowsFor(points, new Set(this.pointsShown()));
    if (byPoint || !this.traces.some(isHidden)) return byPoint ?? sheet;
    const listed = this.traces.filter((trace) => trace.name && trace.showlegend !== false);
    return sheet.narrowed("", listed.map(fullName), listed.filter((trace) => !isHidden(trace)).map(fullName));
  }

  async file(format) {
    if (format === "tsv") return (await this.narrowed()).tsv;
    const svg = await svgOf(this.plot, this.title, this.showing().join("; "));
    return format === "svg" ? svg : pngOf(svg);
  }
}
