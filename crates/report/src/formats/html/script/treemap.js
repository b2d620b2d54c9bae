// The treemap's zoom, its keys, and the line that describes a tile.

import { button, element, fill, labelled } from "./dom.js";
import { count, deltaBadge, exact, signed } from "./format.js";
import { growthOf } from "./legend.js";
import { isInlined, placeWords, placesOf, rowsBy } from "./parts.js";
import { neighbour } from "./squarify.js";
import { outerTiles } from "./tiles.js";
import { lineage, partsUnder } from "./tree.js";
/** @import { Drawing, Tile } from "./tiles.js" */
/** @import { Branch } from "./tree.js" */

/** @type {Record<string, ["x" | "y", 1 | -1] | undefined>} */
const ARROWS = {
  ArrowLeft: ["x", -1],
  ArrowRight: ["x", 1],
  ArrowUp: ["y", -1],
  ArrowDown: ["y", 1],
};

export class Treemap {
  trail = labelled(element("nav", "trail"), "Zoom");
  surface = labelled(element("div", "treemap"), "Treemap", "listbox");
  readout = element("p", "readout");
  /** @type {Tile[]} */
  #tiles = [];
  /** @type {Branch | null} */
  #zoomed = null;
  /** @type {Drawing} */
  #drawing = { byGrowth: false, branches: new WeakMap() };
  #current = 0;
  #zoomTo;

  /** @param {(branch: Branch) => void} zoomTo Leads to a call of `show`. */
  constructor(zoomTo) {
    this.#zoomTo = zoomTo;
    const { surface } = this;
    // The surface keeps the focus, so that no redraw can lose it.
    surface.tabIndex = 0;
    surface.addEventListener("keydown", (event) => this.#press(event));
    surface.addEventListener("click", (event) => {
      const branch = this.#branchAt(event);
      if (!branch) return;
      // A symbol is best seen among its neighbours, so a first click stops at its file.
      const isOuter = this.#tiles.some((tile) => tile.branch === branch);
      this.#zoomTo((branch.row && !isOuter && branch.parent) || branch);
    });
    surface.addEventListener("pointerover", (event) => {
      this.#describe(this.#branchAt(event) ?? this.#zoomed);
    });
    surface.addEventListener("pointerleave", () => this.#describe(this.#zoomed));
    surface.addEventListener("focus", () => this.#moveTo(this.#current));
    new ResizeObserver(() => this.#draw()).observe(surface);
  }

  /**
   * @param {Branch} branch
   * @param {boolean} byGrowth
   */
  show(branch, byGrowth) {
    if (branch === this.#zoomed) return;
    this.#drawing.byGrowth = byGrowth;
    const before = this.#zoomed ? lineage(this.#zoomed) : [];
    const below = before.find(({ parent }) => parent === branch) ?? branch;
    const left = below.isBundle ? below.children[0] : below;
    this.#zoomed = branch;
    this.#current = 0;
    fill(
      this.trail,
      lineage(branch).map((step) => this.#crumb(step)),
    );
    this.#draw();
    // Where a bundle starts depends on the window, so it is known by what it holds.
    const leadsBack = (/** @type {Tile} */ { branch }) =>
      branch.isBundle ? branch.children.includes(left) : branch === left;
    this.#moveTo(Math.max(this.#tiles.findIndex(leadsBack), 0));
  }

  /** @param {Event} event */
  #branchAt({ target }) {
    const view = target instanceof Element && target.closest(".tile");
    return view ? this.#drawing.branches.get(view) : undefined;
  }

  /** @param {Branch} step */
  #crumb(step) {
    if (step === this.#zoomed) return element("b", "", step.name);
    const goBack = () => {
      this.surface.focus({ preventScroll: true });
      this.#zoomTo(step);
    };
    return button("link", goBack, step.name);
  }

  #draw() {
    const { clientWidth, clientHeight } = this.surface;
    if (!this.#zoomed || !clientWidth) return;
    this.#tiles = outerTiles(this.#zoomed, clientWidth, clientHeight, this.#drawing);
    for (const [index, { branch, view }] of this.#tiles.entries()) {
      const change = branch.size - branch.previous;
      const words = [branch.name, exact(branch.size), change && signed(change)].filter(Boolean);
      labelled(view, words.join(", "), "option").id = `tile-${index}`;
    }
    const nothing = !this.#tiles.length && element("p", "nothing", "Nothing to draw");
    fill(
      this.surface,
      this.#tiles.map(({ view }) => view),
      nothing,
    );
    this.#moveTo(Math.max(Math.min(this.#current, this.#tiles.length - 1), 0));
  }

  /** @param {number} index */
  #moveTo(index) {
    this.#tiles[this.#current]?.view.removeAttribute("aria-selected");
    this.#current = index;
    const tile = this.#tiles.at(index);
    tile?.view.setAttribute("aria-selected", "true");
    this.surface.setAttribute("aria-activedescendant", tile?.view.id ?? "");
    this.#describe(tile && this.surface.matches(":focus-visible") ? tile.branch : this.#zoomed);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const [tile, arrow] = [this.#tiles.at(this.#current), ARROWS[event.key]];
    if (tile && arrow) {
      const next = neighbour(
        this.#tiles.map(({ box }) => box),
        tile.box,
        ...arrow,
      );
      if (next >= 0) this.#moveTo(next);
    } else if (tile && (event.key === "PageDown" || event.key === "PageUp")) {
      // The arrows can pass a thin tile by; these visit every one.
      const step = event.key === "PageDown" ? 1 : this.#tiles.length - 1;
      this.#moveTo((this.#current + step) % this.#tiles.length);
    } else if (tile && (event.key === "Enter" || event.key === " ")) {
      this.#zoomTo(tile.branch);
    } else if (this.#zoomed?.parent && (event.key === "Escape" || event.key === "Backspace")) {
      this.#zoomTo(this.#zoomed.parent);
    } else {
      return;
    }
    event.preventDefault();
  }

  /** @param {Branch | null} branch */
  #describe(branch) {
    if (!branch) return;
    const { row, size, previous } = branch;
    const growth = growthOf(branch);
    const places = /** @type {const} */ (["section", "library", "file"]);
    const facts = row
      ? places.map((place) => placeWords(placesOf(row.parts, place)))
      : [count(rowsBy(partsUnder(branch), "symbol").length, "row")];
    fill(
      this.readout,
      row?.parts.every(isInlined) && element("span", "dim inlined", "inlined in"),
      element("b", "name", branch.name),
      element("span", "", exact(size)),
      deltaBadge(size - previous),
      (growth === "new" || growth === "gone") && element("span", "tag", growth),
      element("span", "dim", facts.filter(Boolean).join(" · ")),
    );
  }
}
