// The treemap and the table of one image, and the controls that they share.

import { choices, element, fill, labelled, searchBox } from "./dom.js";
import { fillingLegend, growthLegend } from "./legend.js";
import { SymbolTable } from "./table.js";
import { growTree, rowsUnder, unpackRows } from "./tree.js";
import { Treemap } from "./treemap.js";
/** @import { Row } from "./tree.js" */
/** @import { Data, Firmware, Grouping, Region } from "./types.js" */

/** @type {[Grouping, string][]} */
const GROUPINGS = [
  ["file", "File"],
  ["library", "Library"],
  ["section", "Section"],
];

/** @typedef {"growth" | "changes" | "contents"} Lens */
/** @type {[Lens, string][]} */
const LENSES = [
  ["growth", "Growth"],
  ["changes", "Changes only"],
  ["contents", "Contents"],
];

export class Explorer {
  #controls = element("div", "controls");
  #legend = labelled(element("ul", "legend"), "Legend");
  #hint = element("p", "dim hint");
  #search = searchBox("Search symbols, files, libraries", (matches) => {
    this.#matches = matches;
    this.#refresh([]);
  });
  /** @type {(text: string) => boolean} */
  #matches = () => true;
  /** @type {Row[]} */
  #rows = [];
  /** @type {Lens} */
  #lens;
  #grouping;
  #region;
  #regions;
  #names;
  #isCompared;
  #treemap;

  /**
   * @param {Firmware} image Some region of it has symbols.
   * @param {Data} data
   */
  constructor(image, { summary, names }) {
    this.#regions = image.regions.filter(({ symbols }) => symbols.length);
    this.#names = names;
    this.#grouping = summary.grouping;
    this.#isCompared = image.isCompared;
    const changed = this.#regions.find(({ delta }) => delta?.sign);
    const over = this.#regions.find(({ standing }) => standing === "over");
    const fullest = this.#regions.reduce((a, b) => (b.symbols.length > a.symbols.length ? b : a));
    this.#region = over ?? changed ?? fullest;
    this.#lens = image.isCompared ? "growth" : "contents";
    if (summary.view === "diff" && changed) this.#lens = "changes";

    const table = new SymbolTable(image.isCompared);
    this.#treemap = new Treemap((branch) => {
      const isListed = (/** @type {Row} */ row) =>
        this.#lens !== "changes" || row.size !== row.previous;
      table.show(rowsUnder(branch).filter(isListed), this.#region.used?.bytes ?? 0);
    });
    this.#search.id = "search";
    const { trail, surface, readout } = this.#treemap;
    const search = element("label", "search", this.#search, element("kbd", "", "/"));
    const keys = element("span", "dim keys", "Arrows move · Enter zooms in · Esc zooms out");
    this.view = element(
      "section",
      "explorer",
      element("h3", "", "Symbols"),
      element(
        "div",
        "card",
        element("div", "toolbar", this.#controls, search),
        element("div", "toolbar", trail, this.#legend),
        surface,
        element("div", "toolbar", readout, keys),
        this.#hint,
      ),
      table.view,
    );
    this.#drawControls();
    this.#load(this.#region, []);
  }

  /**
   * @param {Region} region
   * @param {string} section
   */
  showSection(region, section) {
    [this.#region, this.#grouping, this.#matches] = [region, "section", () => true];
    if (this.#lens === "changes") this.#lens = "growth";
    this.#search.value = "";
    this.#drawControls();
    this.#load(region, [section]);
    this.view.scrollIntoView();
    this.#treemap.surface.focus({ preventScroll: true });
  }

  #drawControls() {
    /** @type {[Region, string][]} */
    const regions = this.#regions.map((region) => [region, region.name]);
    const hasMap = this.#regions.some(({ stretches }) => stretches.length);
    const lenses = LENSES.filter(([lens]) => hasMap || lens !== "contents");
    fill(
      this.#controls,
      choices("Region", regions, this.#region, (region) => this.#load(region, [])),
      choices("Group by", GROUPINGS, this.#grouping, (grouping) => {
        this.#grouping = grouping;
        this.#refresh([]);
      }),
      this.#isCompared &&
        choices("Show", lenses, this.#lens, (lens) => {
          this.#lens = lens;
          this.#refresh(this.#treemap.path);
        }),
    );
  }

  /**
   * @param {Region} region
   * @param {string[]} path
   */
  #load(region, path) {
    this.#region = region;
    this.#rows = unpackRows(region, this.#names);
    const hint =
      "No source file is known here. Compile with -g, keep the ELF unstripped, or give --map.";
    fill(this.#hint, this.#rows.every(({ file }) => !file) && hint);
    this.#refresh(path);
  }

  /** @param {string[]} path Where to zoom to, as far as it leads. */
  #refresh(path) {
    const onlyChanges = this.#lens === "changes";
    const rows = this.#rows.filter((row) => this.#matches(row.searchText));
    // Rows that stayed the same take no area, yet count, or one new symbol would make its file new.
    /** @type {(row: Row) => number} */
    const weigh = (row) => (onlyChanges ? Math.abs(row.size - row.previous) : row.size);
    let branch = growTree(this.#region.name, rows, this.#grouping, weigh);
    for (const step of path) branch = branch.children.find(({ name }) => name === step) ?? branch;

    const byGrowth = this.#lens !== "contents";
    const fillings = new Set(this.#rows.map(({ filling }) => filling)).add("mixed");
    fill(this.#legend, byGrowth ? growthLegend() : fillingLegend(fillings));
    this.#treemap.byGrowth = byGrowth;
    this.#treemap.zoom(branch);
  }
}
