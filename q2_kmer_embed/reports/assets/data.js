// The data behind a chart or a table: loading it, searching it, narrowing it and saving it.
"use strict";

const counted = (number) => number.toLocaleString("en");

function create(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// A test of texts against the query. A whole match wins, so that S1 does not find S10 as well.
function matcher(query, texts) {
  const wanted = query.toLowerCase();
  const whole = (text) => text.toLowerCase() === wanted;
  return texts.some(whole) ? whole : (text) => text.toLowerCase().includes(wanted);
}

// A cell without the apostrophe that keeps a spreadsheet from running it.
const textOf = (cell) => cell.replace(/^'(?=\s*[=+\-@])/, "");

class Sheet {
  constructor({ header, numeric, rows }) {
    Object.assign(this, { header, numeric, rows });
  }

  // As a script, because a page that is opened from a folder may not fetch.
  static load(name) {
    return new Promise((resolve, reject) => {
      const script = create("script", { src: `data/${name}.js`, onerror: reject });
      script.onload = () => resolve(new Sheet(script.content));
      document.head.append(script);
    });
  }

  texts(row) {
    return row.cells.filter((_, column) => !this.numeric[column]).map(textOf);
  }

  keeping(keep) {
    return new Sheet({ ...this, rows: this.rows.filter(keep) });
  }

  matching(matches) {
    return this.keeping((row) => this.texts(row).some(matches));
  }

  // Without the rows of the choices that are not shown, if a column holds nothing but choices.
  rowsFor(choices, shown, label = "") {
    const holdsChoices = (name, column) => {
      const values = [...new Set(this.rows.map(({ cells }) => textOf(cells[column])))].filter(Boolean);
      // Numbers, or a single value, could equal choices by accident.
      const telling = label ? name.toLowerCase() === label.toLowerCase() : !this.numeric[column] && values.length > 1;
      return telling && values.every((value) => choices.has(value));
    };
    const column = this.header.findIndex(holdsChoices);
    return column < 0 ? undefined : this.keeping(({ cells }) => shown.has(textOf(cells[column])));
  }

  // Without the columns of the choices that are not shown, if each choice has a column.
  columnsFor(choices, shown) {
    const names = this.header.map(textOf);
    if (![...choices].every((choice) => names.includes(choice))) return undefined;
    const kept = (values) => values.filter((_, i) => shown.has(names[i]) || !choices.has(names[i]));
    const rows = this.rows.map((row) => ({ ...row, cells: kept(row.cells) }));
    return new Sheet({ header: kept(this.header), numeric: kept(this.numeric), rows });
  }

  // What a menu or a legend with this label leaves of the data.
  narrowed(label, all, some) {
    const [choices, shown] = [new Set(all), new Set(some)];
    return this.rowsFor(choices, shown, label) ?? this.columnsFor(choices, shown) ?? this.rowsFor(choices, shown) ?? this;
  }

  get tsv() {
    const quoted = (cell) => (/["\t\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
    const lines = [this.header, ...this.rows.map((row) => row.cells)];
    return lines.map((cells) => `${cells.map(quoted).join("\t")}\n`).join("");
  }

  get fasta() {
    return [...new Set(this.rows.flatMap((row) => row.records))].join("");
  }
}

// Leaves room for the ending, within the 255 bytes that file systems allow.
const LONGEST_NAME = 200;

// What charts and tables share. A subclass says what it is `showing`, and makes each `file`.
class Block {
  constructor(element) {
    this.element = element;
    this.title = element.querySelector("h3").textContent;
    for (const button of element.querySelectorAll("[data-format]")) {
      button.onclick = () => this.download(button.dataset.format);
    }
  }

  sheet() {
    return (this.loading ??= Sheet.load(this.element.id));
  }

  offerDownloads() {
    const partial = this.showing().length > 0;
    this.element.querySelector("[data-format=tsv]").hidden = !partial;
    this.element.querySelector(".downloads a").textContent = partial ? "Full TSV" : "TSV";
  }

  async download(format) {
    const words = (text) => (text.match(/[\p{L}\p{N}]+/gu) ?? []).join("-");
    const stem = [this.element.id, ...this.showing().map(words)].join("_");
    const { read } = new TextEncoder().encodeInto(stem, new Uint8Array(LONGEST_NAME));
    const href = URL.createObjectURL(new Blob([await this.file(format)]));
    create("a", { href, download: `${stem.slice(0, read)}.${format}` }).click();
  }
}

// The newer clipboard interface is refused inside another site's iframe.
function copy(text, button) {
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  button.textContent = document.execCommand("copy") ? "Copied" : "Not copied";
  document.removeEventListener("copy", fill);
  setTimeout(() => (button.textContent = "Copy"), 1500);
}
