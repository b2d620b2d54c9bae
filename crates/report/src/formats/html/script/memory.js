// Each region as a memory map, with its figures.

import { button, element, labelled } from "./dom.js";
import { count, deltaBadge, percent } from "./format.js";
import { FILLINGS, swatch } from "./legend.js";
/** @import { Region, Stretch, Total } from "./types.js" */

/** @typedef {(region: Region, section: string) => void} ShowSection */

/** A region that is less full than this gets a second bar of only its used bytes. */
const MAGNIFY_BELOW = 0.3;
const MOST_CHIPS = 8;

/**
 * @param {Region} region
 * @param {ShowSection} showSection
 */
export function regionCard(region, showSection) {
  const { used, budget, length, share } = region;
  const limit = budget ? `of ${budget.rounded} budget` : length && `of ${length.rounded}`;
  const heading = element(
    "div",
    "figures",
    element("h4", "", region.name),
    [region.kind, region.change].map((word) => word && element("span", "tag", word)),
    element("span", "used", element("b", "", used?.exact), " ", element("span", "dim", limit)),
    deltaBadge(region.delta),
    share !== null && element("span", `standing ${region.standing}`, marginWords(region, share)),
  );
  const isDrawn = region.stretches.some(({ isOpen }) => !isOpen);
  const map = isDrawn ? [bars(region), chips(region, showSection), addresses(region)] : [];
  return labelled(element("article", "region", heading, map), region.name);
}

/** @param {Total} total */
export function totalLine({ name, used, budget, delta, margin, standing }) {
  const limit = element("span", "dim", budget && `of ${budget.rounded} budget`);
  return element(
    "div",
    "figures total",
    element("h4", "", name),
    element("span", "used", element("b", "", used.exact), " ", limit),
    deltaBadge(delta),
    margin && element("span", `standing ${standing}`, margin),
  );
}

/**
 * @param {Region} region
 * @param {number} share
 */
const marginWords = ({ margin }, share) => `${percent(share)} · ${margin}`;

/** @param {Stretch[]} stretches */
const bytesOf = (stretches) => stretches.reduce((sum, { size }) => sum + size.bytes, 0);

/** @param {Stretch} stretch */
function stretchName({ section, filling }) {
  if (section === null) return FILLINGS[filling];
  return filling === "load-image" ? `${section} load image` : section;
}

/** @param {Region} region */
function bars({ stretches, budget, budgetLine, length, origin, end }) {
  const drawn = bytesOf(stretches);
  // A budget above the region's end limits nothing.
  const line = length && budget && budget.bytes > length.bytes ? null : budgetLine;
  const whole = Math.max(drawn, line ?? 0);
  const overflows = length !== null && drawn > length.bytes;
  const counted = stretches.filter(({ isOpen }) => !isOpen);
  const isSparse = counted.length > 1 && bytesOf(counted) < whole * MAGNIFY_BELOW;
  const scale = element(
    "div",
    "scale",
    bar(stretches, whole),
    line !== null && marker("budget", `budget ${budget?.rounded}`, line / whole),
    overflows && marker("end", `ends at ${end}`, length.bytes / whole),
  );
  const ends = [origin, isSparse ? "↓ the used bytes, magnified" : "", overflows ? "" : end];
  const axis = element(
    "div",
    "axis",
    ends.map((text) => element("span", "", text)),
  );
  return element("div", "map", scale, axis, isSparse && bar(counted, bytesOf(counted)));
}

/**
 * @param {Stretch[]} stretches
 * @param {number} whole
 */
function bar(stretches, whole) {
  let offset = 0;
  const parts = stretches.map((stretch) => {
    const { filling, size, start, end } = stretch;
    const name = stretchName(stretch);
    const part = element("div", `stretch paint-${filling}`, element("span", "", name));
    part.title = `${name}: ${size.exact}, ${start} to ${end}`;
    part.style.left = `${(offset / whole) * 100}%`;
    part.style.width = `${(size.bytes / whole) * 100}%`;
    offset += size.bytes;
    return part;
  });
  return labelled(element("div", "bar", parts), "Memory map; its addresses follow", "img");
}

/**
 * @param {"budget" | "end"} kind
 * @param {string} words
 * @param {number} fraction
 */
function marker(kind, words, fraction) {
  const side = fraction > 0.5 ? "leftward" : "rightward";
  const line = element("div", `marker ${kind} ${side}`, element("span", "", words));
  line.style.left = `${fraction * 100}%`;
  return line;
}

/**
 * The largest stretches, in the order of their addresses.
 * @param {Region} region
 * @param {ShowSection} showSection
 */
function chips(region, showSection) {
  const isPadding = (/** @type {Stretch} */ { filling, size }) =>
    filling === "gap" && size.bytes * 100 < (region.used?.bytes ?? 0);
  const bySize = region.stretches.filter((stretch) => !isPadding(stretch));
  bySize.sort((a, b) => b.size.bytes - a.size.bytes);
  const largest = new Set(bySize.slice(0, MOST_CHIPS));
  const items = region.stretches
    .filter((stretch) => largest.has(stretch))
    .map((stretch) => {
      const { section, filling, size } = stretch;
      const parts = [swatch(filling), stretchName(stretch), element("span", "dim", size.rounded)];
      if (section === null || !region.symbols.length) return element("span", "chip", parts);
      return button("chip", () => showSection(region, section), ...parts);
    });
  return element("div", "chips", items);
}

/** @param {Region} region */
function addresses({ stretches, length, stackAndHeap, maxGrowth }) {
  const titles = ["Start", "End", "Size", "Section", "Holds"];
  const head = titles.map((title) => element("th", title === "Size" ? "number" : "", title));
  const lines = stretches.map(({ start, end, size, section, filling }) =>
    element(
      "tr",
      "",
      [start, end].map((address) => element("td", "address", address)),
      element("td", "number", size.exact),
      element("td", "name", section),
      element("td", "holds", swatch(filling), FILLINGS[filling]),
    ),
  );
  const header = element("thead", "", element("tr", "", head));
  const table = element("table", "", header, element("tbody", "", lines));
  const facts = [
    count(stretches.length, "address range") + (length ? ` in ${length.rounded}` : ""),
    stackAndHeap && `${stackAndHeap.rounded} of room for stack and heap`,
    maxGrowth && `may grow by ${maxGrowth.rounded}`,
  ];
  const summary = element("summary", "dim", facts.filter(Boolean).join(" · "));
  return element("details", "addresses", summary, element("div", "scrolls", table));
}
