// The treemap and the table of one image, and the controls that they share.

import { go } from "./address.js";
import { Choices, button, element, fill, labelled, searchBox } from "./dom.js";
import { count, exact } from "./format.js";
import { Keeps, symbolsIn } from "./keeps.js";
import { fillingLegend, growthLegend } from "./legend.js";
import { rowsBy, total, unpack } from "./parts.js";
import { References } from "./references.js";
import { matcher } from "./search.js";
import { RowTable } from "./table.js";
import { follow, growTree, partsUnder, pathTo } from "./tree.js";
import { Treemap } from "./treemap.js";
/** @import { Part, Sizes } from "./parts.js" */
/** @import { Branch } from "./tree.js" */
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
  #legend = labelled(element("ul", "legend"), "Legend");
  #hint = element("p", "dim hint");
  #scope = element("p", "scope");
  #search = searchBox("Search symbols, files, libraries", (query) => this.#type(query));
  #treemap = new Treemap((branch) => go({ zoom: pathTo(branch) }));
  #keeps = new Keeps();
  #query = "";
  /** The tree that is shown, and the settings that it was grown from. */
  #grown = { settings: "", root: /** @type {Branch | null} */ (null) };
  #parts;
  #references;
  #table;
  #regions;
  #groupings;
  #lenses;

  /**
   * @param {Firmware} image Some region of it has parts.
   * @param {Data} data
   */
  constructor(image, { summary, names }) {
    const { symbols, regions } = unpack(image, names);
    this.#parts = regions;
    this.#references = image.references.length ? new References(image.references, symbols) : null;
    this.#table = new RowTable(image.isCompared, this.#keeps.view, () => this.#bringIntoView());

    const all = [...regions.keys()];
    const first = openingRegion(all);
    /** @type {[string, string][]} */
    const regionNames = all.map(({ name }) => [name, name]);
    this.#regions = new Choices("Region", regionNames, first.name, (region) =>
      go({ region, zoom: null }),
    );
    this.#groupings = new Choices("Group by", GROUPINGS, summary.grouping, (by) =>
      go({ by, zoom: null }),
    );
    const hasMap = all.some(({ stretches }) => stretches.length);
    const lenses = LENSES.filter(([lens]) => (lens === "contents" ? hasMap : image.isCompared));
    const hasChanged = all.some(({ delta }) => delta?.bytes);
    const compared = summary.view === "diff" && hasChanged ? "changes" : "growth";
    this.#lenses = new Choices("Show", lenses, image.isCompared ? compared : "contents", (show) =>
      go({ show }),
    );

    this.#search.id = "search";
    const { trail, surface, readout } = this.#treemap;
    const controls = [
      this.#regions.view,
      this.#groupings.view,
      image.isCompared && this.#lenses.view,
    ];
    const search = element("label", "search", this.#search, element("kbd", "", "/"));
    const keys = element("span", "dim keys", "Arrows move · Enter zooms in · Esc zooms out");
    this.view = element(
      "section",
      "explorer",
      element("h3", "", "Symbols"),
      element(
        "div",
        "card",
        element("div", "toolbar", element("div", "controls", controls), search),
        this.#scope,
        element("div", "toolbar", trail, this.#legend),
        surface,
        element("div", "toolbar", readout, keys),
        this.#hint,
      ),
      this.#table.view,
    );
  }

  /** @param {URLSearchParams} view */
  show(view) {
    const name = this.#regions.set(view.get("region"));
    const grouping = this.#groupings.set(view.get("by"));
    const lens = this.#lenses.set(view.get("show"));
    const query = (this.#query = view.get("search") ?? "");
    if (this.#search.value !== query) this.#search.value = query;
    this.view.classList.toggle("searching", query !== "");

    const matches = matcher(query);
    const found = new Map([...this.#parts].map(([it, parts]) => [it.name, parts.filter(matches)]));
    const all = [...this.#parts].find(([region]) => region.name === name)?.[1] ?? [];
    const settings = JSON.stringify([name, grouping, lens, query]);
    if (!this.#grown.root || settings !== this.#grown.settings) {
      // What stayed the same takes no area, yet counts, or one new symbol would make its file new.
      /** @type {(sizes: Sizes) => number} */
      const weigh = ({ size, previous }) => (lens === "changes" ? Math.abs(size - previous) : size);
      this.#grown.root = growTree(name, found.get(name) ?? [], grouping, weigh);
      this.#grown.settings = settings;
    }
    const branch = follow(this.#grown.root, view.getAll("zoom"));
    const selected = partsUnder(branch);

    this.#showKey(all, lens);
    fill(this.#scope, query.trim() ? scopeWords(name, found) : null);
    this.#treemap.show(branch, lens !== "contents");
    this.#table.show(view, selected, all, lens === "changes");
    if (branch.parent) this.#showKeeps(selected, all, "");
    else if (!query.trim()) this.#keeps.view.hidden = true;
    else
      this.#showKeeps(
        [...found.values()].flat(),
        [...this.#parts.values()].flat(),
        " of all regions",
      );
  }

  /**
   * @param {Region} region
   * @param {string} section
   */
  showSection(region, section) {
    const show = this.#lenses.chosen === "changes" ? { show: "growth" } : {};
    go({ region: region.name, by: "section", zoom: section, search: null, only: null, ...show });
    this.#bringIntoView();
  }

  /**
   * @param {string} region
   * @param {string} name Of a symbol, or else of a file or a library.
   */
  find(region, name) {
    const isSymbol = [...this.#parts.values()].flat().some(({ symbol }) => symbol.name === name);
    go({ region, search: isSymbol ? `"${name}"` : name, zoom: null, list: null, only: null });
    this.#bringIntoView();
  }

  #bringIntoView() {
    this.view.scrollIntoView();
    this.#treemap.surface.focus({ preventScroll: true });
  }

  /** @param {string} query */
  #type(query) {
    // One search is one step for Back, however many keys it takes.
    go({ search: query, zoom: null }, this.#query && query ? "amend" : "step");
    this.view.scrollIntoView();
  }

  /**
   * @param {Part[]} parts
   * @param {Lens} lens
   */
  #showKey(parts, lens) {
    const fillings = new Set(parts.map(({ filling }) => filling)).add("mixed");
    fill(this.#legend, lens === "contents" ? fillingLegend(fillings) : growthLegend());
    const hint =
      "No source file is known here. Compile with -g, keep the ELF unstripped, or give --map.";
    fill(this.#hint, parts.every(({ file }) => !file.isReal) && hint);
  }

  /**
   * @param {Part[]} selected
   * @param {Part[]} all Those that it was selected from.
   * @param {string} where
   */
  #showKeeps(selected, all, where) {
    const sizes = new Map(rowsBy(all, "symbol").map(({ owner, size }) => [owner, size]));
    const symbols = new Set(this.#references ? symbolsIn(selected, sizes) : []);
    this.#keeps.show(symbols, this.#references?.keptBy(symbols) ?? [], where);
  }
}

/**
 * The one that failed, or else changed the most, or else has the most to show.
 * @param {Region[]} regions
 */
function openingRegion(regions) {
  const isAtFault = (/** @type {Region} */ it) => Number(it.faults.length > 0);
  const change = (/** @type {Region} */ it) => Math.abs(it.delta?.bytes ?? 0);
  return regions.toSorted(
    (a, b) =>
      isAtFault(b) - isAtFault(a) || change(b) - change(a) || b.parts.length - a.parts.length,
  )[0];
}

/**
 * Says that one region's matches are shown, and leads to those of the others.
 * @param {string} shown
 * @param {Map<string, Part[]>} found By region.
 */
function scopeWords(shown, found) {
  /** @type {(region: string, parts: Part[]) => string} */
  const words = (region, parts) =>
    parts.length
      ? `${count(rowsBy(parts, "symbol").length, "row")} in ${region}, ${exact(total(parts).size)}`
      : `nothing in ${region}`;
  const others = [...found].filter(([region, parts]) => region !== shown && parts.length);
  const links = others.map(([region, parts]) =>
    button("link", () => go({ region, zoom: null }), words(region, parts)),
  );
  return [
    element("span", "dim", "Found"),
    element("b", "", words(shown, found.get(shown) ?? [])),
    ...links,
    !links.length && found.size > 1 && element("span", "dim", "nothing in the other regions"),
  ];
}
