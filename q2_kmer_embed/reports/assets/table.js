// A table that sorts and searches all of its rows, however few of them it shows.
"use strict";

const COLLATOR = new Intl.Collator("en", { numeric: true });

class Table extends Block {
  query = "";
  found = 0;

  constructor(element, schedule) {
    super(element);
    this.table = element.querySelector("table");
    for (const header of this.table.tHead.rows[0].cells) {
      header.onclick = () => schedule(() => this.sortBy(header));
    }
  }

  showing() {
    return this.found ? [`Search: ${this.query}`] : [];
  }

  async file(format) {
    return (await this.selection())[format];
  }

  async update(state) {
    if (state.query === this.query) return;
    this.query = state.query;
    await this.draw();
  }

  async sortBy(header) {
    const sign = header.getAttribute("aria-sort") === "descending" ? 1 : -1;
    for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const sheet = await this.sheet();
    const column = header.cellIndex;
    const number = (cell) => Number(cell.replace("inf", "Infinity"));
    const compare = sheet.numeric[column]
      ? (a, b) => number(a) - number(b)
      : (a, b) => COLLATOR.compare(textOf(a), textOf(b));
    // A missing value is no extreme, so it comes last either way.
    const order = (a, b) => (a && b ? sign * compare(a, b) : !a - !b);
    sheet.rows.sort((a, b) => order(a.cells[column], b.cells[column]));
    await this.draw();
  }

  // The rows that match the search; all of them, if the search is for something else.
  async selection() {
    const sheet = await this.sheet();
    this.found = 0;
    if (!this.query) return sheet;
    const matching = sheet.matching(matcher(this.query, sheet.rows.flatMap((row) => sheet.texts(row))));
    this.found = matching.rows.length;
    return this.found ? matching : sheet;
  }

  async draw() {
    const { rows } = await this.selection();
    const most = Number(this.table.dataset.most);
    // The markup is the template's, which has escaped every text.
    this.table.tBodies[0].innerHTML = rows.slice(0, most).map((row) => row.markup).join("");
    const total = counted((await this.sheet()).rows.length);
    const remarks = [];
    if (this.found) remarks.push(`${counted(this.found)} of ${total} rows match “${this.query}”.`);
    else if (this.query) remarks.push(`No row matches “${this.query}”.`);
    if (rows.length > most) remarks.push(`The first ${counted(most)} of ${counted(rows.length)} rows, in this order.`);
    this.element.querySelector(".more").textContent = remarks.join(" ");
    this.offerDownloads();
  }
}
