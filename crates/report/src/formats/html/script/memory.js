// Each region and the flat binary as a memory map, with its figures.

import { button, element, labelled } from "./dom.js";
import { count, deltaBadge, percent } from "./format.js";
import { FILLINGS, swatch } from "./legend.js";
/** @import { Region, Reservation, Stretch, Total } from "./types.js" */

/** @typedef {(region: Region, section: string) => void} ShowSection */
/** @typedef {(stretch: Stretch) => (() => void) | null} Opener What a click on a stretch does. */

/** A region that is less full than this gets a second bar of only its used bytes. */
const MAGNIFY_BELOW = 0.3;
const MOST_CHIPS = 8;

/**
 * @param {Region} region
 * @param {ShowSection} showSection
 */
export function regionCard(region, showSection) {
  const { used, budget, length, share, faults } = region;
  const limit = budget ? `of ${budget.rounded} budget` : length && `of ${length.rounded}`;
  // Room that is left is no good news where something else is wrong.
  const tone = faults.length && region.standing === "within" ? "" : region.standing;
  const heading = element(
    "div",
    "figures",
    element("h4", "", region.name),
    [region.kind, region.change].map((word) => word && element("span", "tag", word)),
    element("span", "used", element("b", "", used?.exact), " ", element("span", "dim", limit)),
    deltaBadge(region.delta),
    (region.standing === "over" ? [] : faults).map((code) => element("span", "badge failed", code)),
    share !== null && element("span", `standing ${tone}`, marginWords(region, share)),
  );
  /** @type {Opener} */
  const opener = ({ section }) =>
    section !== null && region.parts.length ? () => showSection(region, section) : null;
  const isDrawn = region.stretches.some(({ isOpen, filling }) => !isOpen || filling === "reserved");
  const map = isDrawn
    ? [bars(region, opener), chips(region.stretches, opener), regionAddresses(region, opener)]
    : [];
  return labelled(element("article", "region", heading, map), region.name);
}

/** @param {Total} total */
export function totalCard({ name, used, budget, delta, margin, standing, stretches }) {
  const limit = element("span", "dim", budget && `of ${budget.rounded} budget`);
  const figures = element(
    "div",
    "figures",
    element("h4", "", name),
    element("span", "used", element("b", "", used.exact), " ", limit),
    deltaBadge(delta),
    margin && element("span", `standing ${standing}`, margin),
  );
  return labelled(
    element("article", "total", figures, stretches.length > 0 && span(stretches)),
    name,
  );
}

/** @param {Reservation} reservation */
export function reservedLine({ name, start, end, size }) {
  return element(
    "div",
    "figures total reservation",
    element("h4", "", swatch("reserved"), " ", reservedName(name)),
    element("b", "", size.exact),
    element("span", "dim address", `${start} to ${end}`),
  );
}

/**
 * A flat binary with much filler. The sections are widened, or they would not show beside it.
 * @param {Stretch[]} stretches
 */
function span(stretches) {
  const whole = bytesOf(stretches);
  const parts = stretches.map((stretch) => {
    const part = stretchView(stretch, () => null);
    part.style.flexGrow = `${(stretch.size.bytes / whole) * 1000}`;
    return part;
  });
  const drawn = labelled(
    element("div", "bar span", parts),
    "Flat binary; its addresses follow",
    "img",
  );
  const ends = axis([stretches[0].start, "", stretches[stretches.length - 1].end]);
  const facts = [count(stretches.length, "address range")];
  return [drawn, ends, chips(stretches, () => null), addresses(stretches, facts, () => null)];
}

/** @param {string | null} name */
const reservedName = (name) => (name === null ? "reserved" : `reserved for ${name}`);

/**
 * @param {Region} region
 * @param {number} share
 */
const marginWords = ({ margin }, share) => `${percent(share)} · ${margin}`;

/** @param {Stretch[]} stretches */
const bytesOf = (stretches) => stretches.reduce((sum, { size }) => sum + size.bytes, 0);

/** @param {Stretch} stretch */
function stretchName({ section, filling, reservedFor }) {
  if (filling === "reserved") return reservedName(reservedFor);
  if (section === null) return FILLINGS[filling];
  return filling === "load-image" || filling === "stray"
    ? `${section} ${FILLINGS[filling]}`
    : section;
}

/**
 * @param {Region} region
 * @param {Opener} opener
 */
function bars({ stretches, covered, budget, budgetLine, length, origin, end }, opener) {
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
    bar(stretches, whole, opener),
    covered.map(({ name, offset, bytes }) => {
      const cover = labelled(element("div", "cover"), reservedName(name), "img");
      return placed(cover, offset / whole, bytes / whole);
    }),
    line !== null && marker("budget", `budget ${budget?.rounded}`, line / whole),
    overflows && marker("end", `ends at ${end}`, length.bytes / whole),
  );
  const ends = [origin, isSparse ? "↓ the used bytes, magnified" : "", overflows ? "" : end];
  const magnified = isSparse && bar(counted, bytesOf(counted), opener);
  return element("div", "map", scale, axis(ends), magnified);
}

/** @param {(string | null)[]} words For its start, its middle and its end. */
function axis(words) {
  return element(
    "div",
    "axis",
    words.map((text) => element("span", "", text)),
  );
}

/**
 * @param {Stretch[]} stretches
 * @param {number} whole
 * @param {Opener} opener
 */
function bar(stretches, whole, opener) {
  let offset = 0;
  const parts = stretches.map((stretch) => {
    const part = placed(stretchView(stretch, opener), offset / whole, stretch.size.bytes / whole);
    offset += stretch.size.bytes;
    return part;
  });
  return labelled(element("div", "bar", parts), "Memory map; its addresses follow", "img");
}

/**
 * @param {Stretch} stretch
 * @param {Opener} opener
 */
function stretchView(stretch, opener) {
  const { filling, size, start, end } = stretch;
  const [name, press] = [stretchName(stretch), opener(stretch)];
  const view = element("div", `stretch paint-${filling}`, element("span", "", name));
  view.title = `${name}: ${size.exact}, ${start} to ${end}`;
  view.classList.toggle("opens", press !== null);
  view.onclick = press;
  return view;
}

/**
 * @param {HTMLElement} view
 * @param {number} left As a fraction of the bar.
 * @param {number} width
 */
function placed(view, left, width) {
  // Held by its right edge, a thin stretch at the bar's end widens into the bar and not out of it.
  if (left > 0.99) view.style.right = `${(1 - left - width) * 100}%`;
  else view.style.left = `${left * 100}%`;
  view.style.width = `${width * 100}%`;
  return view;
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
 * The largest stretches and those that must not be missed, in the order of their addresses.
 * @param {Stretch[]} stretches
 * @param {Opener} opener
 */
function chips(stretches, opener) {
  const used = bytesOf(stretches.filter(({ isOpen }) => !isOpen));
  const isPadding = (/** @type {Stretch} */ { filling, size }) =>
    (filling === "gap" || filling === "filler") && size.bytes * 100 < used;
  const isMarked = (/** @type {Stretch} */ { filling }) =>
    Number(filling === "stray" || filling === "reserved");
  const ranked = stretches.filter((stretch) => !isPadding(stretch));
  ranked.sort((a, b) => isMarked(b) - isMarked(a) || b.size.bytes - a.size.bytes);
  const shown = new Set(ranked.slice(0, MOST_CHIPS));
  const items = stretches
    .filter((stretch) => shown.has(stretch))
    .map((stretch) => {
      const [{ filling, size }, press] = [stretch, opener(stretch)];
      const parts = [swatch(filling), stretchName(stretch), element("span", "dim", size.rounded)];
      return press ? button("chip", press, ...parts) : element("span", "chip", parts);
    });
  return element("div", "chips", items);
}

/**
 * @param {Region} region
 * @param {Opener} opener
 */
function regionAddresses({ stretches, length, spare, maxGrowth }, opener) {
  const facts = [
    count(stretches.length, "address range") + (length ? ` in ${length.rounded}` : ""),
    spare,
    maxGrowth && `may grow by ${maxGrowth.rounded}`,
  ];
  return addresses(stretches, facts, opener);
}

/**
 * @param {Stretch[]} stretches
 * @param {(string | null)[]} facts
 * @param {Opener} opener
 */
function addresses(stretches, facts, opener) {
  const titles = ["Start", "End", "Size", "Section", "Holds"];
  const head = titles.map((title) => element("th", title === "Size" ? "number" : "", title));
  const lines = stretches.map((stretch) => {
    const [{ start, end, size, section, filling }, press] = [stretch, opener(stretch)];
    const holds = section === null ? stretchName(stretch) : FILLINGS[filling];
    return element(
      "tr",
      "",
      [start, end].map((address) => element("td", "address", address)),
      element("td", "number", size.exact),
      element("td", "name", press ? button("link", press, section) : section),
      element("td", "holds", swatch(filling), holds),
    );
  });
  const header = element("thead", "", element("tr", "", head));
  const table = element("table", "", header, element("tbody", "", lines));
  const summary = element("summary", "dim", facts.filter(Boolean).join(" · "));
  return element("details", "addresses", summary, element("div", "scrolls", table));
}
