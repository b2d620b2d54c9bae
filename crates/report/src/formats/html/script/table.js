// The selection as a sortable table, with the rows of `top` or `diff`. It shows one page at a time,
// and sums up all of them.

import { go } from "./address.js";
import { Choices, button, element, fill, labelled } from "./dom.js";
import { count, deltaBadge, exact, grouped, shareOf } from "./format.js";
import { growthOf } from "./legend.js";
import { placeWords, placesOf, rowsBy, total } from "./parts.js";
/** @import { Owner, Part, Row, Sizes } from "./parts.js" */
/** @import { Listing } from "./types.js" */

/** @typedef {"change" | "size" | Listing} Column */
/** @typedef {"all" | "new" | "grew" | "shrank" | "gone"} Filter */

const PAGE_ROWS = 50;
const ALPHABET = new Intl.Collator("en", { numeric: true });

/** @type {[Listing, string][]} */
const LISTINGS = [
  ["symbol", "Symbols"],
  ["file", "Files"],
  ["library", "Libraries"],
  ["section", "Sections"],
];

/** @type {Record<Listing, Listing[]>} */
const PLACES = {
  symbol: ["section", "file", "library"],
  file: ["library"],
  library: [],
  section: [],
};

/** @type {Record<Filter, (sizes: Sizes) => boolean>} */
const FILTERS = {
  all: () => true,
  new: ({ previous }) => previous === 0,
  grew: ({ size, previous }) => previous > 0 && size > previous,
  shrank: ({ size, previous }) => size > 0 && size < previous,
  gone: ({ size }) => size === 0,
};
const FILTER_NAMES = /** @type {Filter[]} */ (Object.keys(FILTERS));

export class RowTable {
  #head = element("tr");
  #body = element("tbody");
  #sum = element("span", "sum");
  #range = element("span", "dim range");
  #previous = button("", () => this.#turnTo(this.#page - 1), "Previous");
  #next = button("", () => this.#turnTo(this.#page + 1), "Next");
  #listings = new Choices("List", LISTINGS, "symbol", (list) => go({ list, sort: null }));
  #filters = new Choices(
    "Only",
    FILTER_NAMES.map((filter) => /** @type {[Filter, string]} */ ([filter, capitalised(filter)])),
    "all",
    (only) => go({ only }),
  );
  /** @type {Map<Column, HTMLElement>} */
  #headers = new Map();
  #order = { column: /** @type {Column} */ ("size"), isReversed: false };
  #page = 1;
  #pages = 1;
  #isCompared;
  #onOpen;

  /**
   * @param {boolean} isCompared
   * @param {HTMLElement} aside Goes between the sum and the rows.
   * @param {() => void} onOpen Takes the focus from a row that was pressed, and so is gone.
   */
  constructor(isCompared, aside, onOpen) {
    this.#onOpen = onOpen;
    this.#isCompared = isCompared;
    const table = element("table", "symbols", element("thead", "", this.#head), this.#body);
    this.#sum.setAttribute("role", "status");
    const controls = element(
      "div",
      "controls",
      this.#listings.view,
      isCompared && this.#filters.view,
    );
    const pager = element(
      "div",
      "pager",
      controls,
      this.#sum,
      this.#range,
      this.#previous,
      this.#next,
    );
    this.view = element(
      "div",
      "card",
      pager,
      aside,
      element("div", "scrolls", labelled(table, "Rows")),
    );
  }

  /**
   * @param {URLSearchParams} view
   * @param {Part[]} selected
   * @param {Part[]} all Of the whole region.
   * @param {boolean} onlyChanges
   */
  show(view, selected, all, onlyChanges) {
    const listing = this.#listings.set(view.get("list"));
    const filter = this.#filters.set(this.#isCompared ? view.get("only") : null);
    const unfiltered = rowsBy(selected, listing).filter(
      (it) => !onlyChanges || it.size !== it.previous,
    );
    this.#filters.tally((filter) => grouped(unfiltered.filter(FILTERS[filter]).length));
    const rows = unfiltered.filter(FILTERS[filter]);
    const { size, previous } = total(rows);
    const words = `${count(rows.length, "row")}, ${exact(size)}`;
    fill(this.#sum, element("b", "", words), " ", deltaBadge(size - previous));

    this.#showHeaders(listing, view.get("sort") ?? "");
    const shown = this.#showPage(this.#sorted(rows, listing), Number(view.get("page")));
    const wholes = new Map(rowsBy(all, listing).map((row) => [row.owner, row.size]));
    const used = total(all).size;
    fill(
      this.#body,
      shown.map((row) => this.#line(row, listing, wholes.get(row.owner) ?? 0, used)),
    );
  }

  /**
   * @param {Listing} listing
   * @param {string} sort A column, with a minus if its order is reversed.
   */
  #showHeaders(listing, sort) {
    /** @type {Column[]} */
    const figures = this.#isCompared ? ["change", "size"] : ["size"];
    const columns = [...figures, listing, ...PLACES[listing]];
    // Headers that stay keep the focus.
    if (`${columns}` !== `${[...this.#headers.keys()]}`) {
      this.#headers = new Map(columns.map((column) => [column, this.#header(column, listing)]));
      fill(this.#head, [...this.#headers.values()]);
    }
    const column = columns.find((it) => it === sort.replace(/^-/, "")) ?? columns[0];
    const isReversed = sort === `-${column}`;
    this.#order = { column, isReversed };
    for (const header of this.#headers.values()) header.removeAttribute("aria-sort");
    const order = figures.includes(column) === isReversed ? "ascending" : "descending";
    this.#headers.get(column)?.setAttribute("aria-sort", order);
  }

  /**
   * @param {Column} column
   * @param {Listing} listing
   */
  #header(column, listing) {
    const sortByIt = () => {
      const turnsRound = column === this.#order.column && !this.#order.isReversed;
      go({ sort: turnsRound ? `-${column}` : column }, "amend");
    };
    const holds = column === "change" || column === "size" ? "number" : "place";
    const classes = column === listing ? "name" : `${holds} ${column}`;
    return element("th", classes, button("link", sortByIt, capitalised(column)));
  }

  /**
   * Changes go by their magnitude, as in `diff`, so what is gone stands beside what is new.
   * @param {Row[]} rows
   * @param {Listing} listing
   */
  #sorted(rows, listing) {
    const { column, isReversed } = this.#order;
    /** @type {(row: Row) => number | string} */
    const keyOf = ({ owner, parts, size, previous }) => {
      if (column === "change") return Math.abs(size - previous);
      if (column === "size") return size;
      return column === listing ? owner.name : (placesOf(parts, column)[0] ?? "");
    };
    const keyed = rows.map((row) => ({ row, key: keyOf(row) }));
    const isBlank = (/** @type {number | string} */ key) => Number(!key && column !== "size");
    keyed.sort(({ row: a, key: first }, { row: b, key: second }) => {
      const order =
        typeof first === "number" ? Number(second) - first : ALPHABET.compare(first, `${second}`);
      return isBlank(first) - isBlank(second) || (isReversed ? -order : order) || b.size - a.size;
    });
    return keyed.map(({ row }) => row);
  }

  /**
   * Returns the rows of the page that is nearest to `wanted`.
   * @param {Row[]} rows
   * @param {number} wanted
   */
  #showPage(rows, wanted) {
    this.#pages = Math.max(Math.ceil(rows.length / PAGE_ROWS), 1);
    this.#page = Math.min(Math.max(Math.floor(wanted) || 1, 1), this.#pages);
    const start = (this.#page - 1) * PAGE_ROWS;
    const shown = rows.slice(start, start + PAGE_ROWS);
    fill(this.#range, this.#pages > 1 && `${grouped(start + 1)}–${grouped(start + shown.length)}`);
    // A button that is `disabled` would drop the focus.
    this.#previous.ariaDisabled = `${this.#page === 1}`;
    this.#next.ariaDisabled = `${this.#page === this.#pages}`;
    this.#previous.hidden = this.#next.hidden = this.#pages === 1;
    return shown;
  }

  /** @param {number} page */
  #turnTo(page) {
    if (page >= 1 && page <= this.#pages) go({ page: `${page}` }, "amend");
  }

  /**
   * @param {Row} row
   * @param {Listing} listing
   * @param {number} whole Its size in the region, of which the selection may have only a part.
   * @param {number} used By the region.
   */
  #line(row, listing, whole, used) {
    const { owner, parts, size, previous } = row;
    const growth = growthOf(row);
    const tag = (growth === "new" || growth === "gone") && element("span", "tag", growth);
    const share = element("span", "dim share", shareOf(size, used));
    const name = button("link", () => this.#open(owner, listing), owner.name);
    const portion = size < whole && element("span", "tag portion", `part of ${exact(whole)}`);
    const places = PLACES[listing].map((place) => {
      const names = placesOf(parts, place);
      // A symbol's own file comes ahead of those that were inlined into it.
      names.sort((a, b) => Number(b === owner.file) - Number(a === owner.file));
      return element("td", "place", placeWords(names));
    });
    return element(
      "tr",
      "",
      this.#isCompared && element("td", "number", tag, deltaBadge(size - previous)),
      element("td", "number", element("span", "bytes", exact(size)), share),
      element("td", "name", name, portion),
      places,
    );
  }

  /**
   * Shows the files that a symbol's bytes come from, or the symbols in a place.
   * @param {Owner} owner
   * @param {Listing} listing
   */
  #open({ name }, listing) {
    const afresh = { list: null, only: null, sort: null };
    if (listing === "symbol") go({ ...afresh, search: `"${name}"`, zoom: null });
    else go({ ...afresh, by: listing, zoom: name });
    this.#onOpen();
  }
}

/** @param {string} word */
function capitalised(word) {
  return word[0].toUpperCase() + word.slice(1);
}
