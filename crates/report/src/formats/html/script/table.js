// The symbols as a sortable table. It shows one page at a time, and sums up all of them.

import { button, element, fill, labelled } from "./dom.js";
import { count, deltaBadge, exact, grouped, shareOf } from "./format.js";
import { growthOf } from "./legend.js";
/** @import { Row } from "./tree.js" */

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {"number" | "name" | "place"} holds
 * @property {(row: Row) => number | string} key
 */

const PAGE_ROWS = 50;
const ALPHABET = new Intl.Collator("en", { numeric: true });

/** @type {Record<"change" | "size" | "name" | "section" | "file" | "library", Column>} */
const COLUMNS = {
  change: { title: "Change", holds: "number", key: (row) => row.size - row.previous },
  size: { title: "Size", holds: "number", key: (row) => row.size },
  name: { title: "Symbol", holds: "name", key: (row) => row.name },
  section: { title: "Section", holds: "place", key: (row) => row.section ?? "" },
  file: { title: "File", holds: "place", key: (row) => row.file ?? "" },
  library: { title: "Library", holds: "place", key: (row) => row.library ?? "" },
};

export class SymbolTable {
  #body = element("tbody");
  #sum = element("span", "sum");
  #range = element("span", "dim range");
  #previous = button("", () => this.#turn(-1), "Previous");
  #next = button("", () => this.#turn(1), "Next");
  /** @type {Row[]} */
  #rows = [];
  #used = 0;
  #page = 0;
  #isDescending = true;
  #sortedBy;
  #headers;

  /** @param {boolean} isCompared */
  constructor(isCompared) {
    const columns = Object.values(COLUMNS).filter((it) => isCompared || it !== COLUMNS.change);
    this.#sortedBy = columns[0];
    this.#headers = new Map(columns.map((column) => [column, this.#header(column)]));
    const head = element("thead", "", element("tr", "", [...this.#headers.values()]));
    const table = labelled(element("table", "symbols", head, this.#body), "Symbols");
    this.#sum.setAttribute("role", "status");
    const pager = element("div", "pager", this.#sum, this.#range, this.#previous, this.#next);
    this.view = element("div", "card", pager, element("div", "scrolls", table));
  }

  /**
   * @param {Row[]} rows
   * @param {number} used By the whole region.
   */
  show(rows, used) {
    [this.#rows, this.#used] = [rows, used];
    const size = rows.reduce((sum, row) => sum + row.size, 0);
    const previous = rows.reduce((sum, row) => sum + row.previous, 0);
    const words = `${count(rows.length, "row")}, ${exact(size)}`;
    fill(this.#sum, element("b", "", words), " ", deltaBadge(size - previous));
    this.#sort();
  }

  /** @param {Column} column */
  #header(column) {
    const sortByIt = () => {
      const isAgain = column === this.#sortedBy;
      this.#isDescending = isAgain ? !this.#isDescending : column.holds === "number";
      this.#sortedBy = column;
      this.#sort();
    };
    const classes = `${column.holds} ${column.title.toLowerCase()}`;
    return element("th", classes, button("link", sortByIt, column.title));
  }

  #sort() {
    const { key } = this.#sortedBy;
    const direction = this.#isDescending ? -1 : 1;
    // What shrank is news as well, so it goes ahead of the many rows that stayed the same.
    /** @type {(row: Row) => number} */
    const isBlank = (row) => Number(!key(row) && this.#sortedBy !== COLUMNS.size);
    this.#rows.sort((a, b) => {
      const [first, second] = [key(a), key(b)];
      const order =
        typeof first === "number" ? first - Number(second) : ALPHABET.compare(first, `${second}`);
      return isBlank(a) - isBlank(b) || order * direction || b.size - a.size;
    });
    for (const header of this.#headers.values()) header.removeAttribute("aria-sort");
    const order = this.#isDescending ? "descending" : "ascending";
    this.#headers.get(this.#sortedBy)?.setAttribute("aria-sort", order);
    this.#page = 0;
    this.#turn(0);
  }

  /** @param {number} pages */
  #turn(pages) {
    const total = this.#rows.length;
    const last = Math.max(Math.ceil(total / PAGE_ROWS) - 1, 0);
    this.#page = Math.min(Math.max(this.#page + pages, 0), last);
    const start = this.#page * PAGE_ROWS;
    const shown = this.#rows.slice(start, start + PAGE_ROWS);
    fill(
      this.#body,
      shown.map((row) => this.#line(row)),
    );
    fill(this.#range, last > 0 && `${grouped(start + 1)}–${grouped(start + shown.length)}`);
    // A button that is `disabled` would drop the focus.
    this.#previous.ariaDisabled = `${this.#page === 0}`;
    this.#next.ariaDisabled = `${this.#page === last}`;
    this.#previous.hidden = this.#next.hidden = last === 0;
  }

  /** @param {Row} row */
  #line(row) {
    const growth = growthOf(row);
    const tag = (growth === "new" || growth === "gone") && element("span", "tag", growth);
    const share = element("span", "dim share", shareOf(row.size, this.#used));
    return element(
      "tr",
      "",
      this.#headers.has(COLUMNS.change) &&
        element("td", "number", tag, deltaBadge(row.size - row.previous)),
      element("td", "number", element("span", "bytes", exact(row.size)), share),
      element("td", "name", row.name),
      [row.section, row.file, row.library].map((place) => element("td", "place", place)),
    );
  }
}
