// An image's bytes, in parts that are cut so finely that each row of `top` and `diff` is a sum of
// some. One function has many parts if code from several files was inlined into it.

/** @import { Filling, Firmware, Listing, Region } from "./types.js" */

/**
 * A row of `top`. There is one object for each, so namesakes stay apart.
 * @typedef {object} Owner
 * @property {string} name
 * @property {string} lowerCase
 * @property {boolean} isReal Not so for a row in brackets, such as `[padding]`.
 * @property {string} [file] Where a symbol is defined.
 * @property {boolean} [hasNamesake]
 */

/** @typedef {{ size: number, previous: number }} Sizes */
/** @typedef {Record<Listing, Owner> & Sizes & { filling: Filling | "mixed" }} Part */
/** @typedef {Sizes & { owner: Owner, parts: Part[] }} Row */

const NUMBERS_PER_PART = 6;

/**
 * @param {Firmware} image
 * @param {string[]} names
 */
export function unpack(image, names) {
  /** @type {(number: number) => Owner} */
  const named = (number) => {
    const name = names[Math.abs(number)];
    return { name, lowerCase: name.toLowerCase(), isReal: number > 0 };
  };
  /** @type {Owner[]} */
  const symbols = [];
  for (let at = 0; at < image.symbols.length; at += 2) {
    symbols.push({ ...named(image.symbols[at]), file: names[image.symbols[at + 1]] });
  }
  for (const namesakes of Map.groupBy(symbols, ({ name }) => name).values()) {
    for (const symbol of namesakes) symbol.hasNamesake = namesakes.length > 1;
  }

  /** @type {Map<number, Owner>} */
  const places = new Map();
  /** @param {number} number */
  const place = (number) => {
    const owner = places.get(number) ?? named(number);
    places.set(number, owner);
    return owner;
  };
  /** @type {(region: Region) => Part[]} */
  const partsOf = ({ parts, stretches }) => {
    const fillings = new Map(stretches.map(({ section, filling }) => [section, filling]));
    return Array.from({ length: parts.length / NUMBERS_PER_PART }, (_, index) => {
      const numbers = parts.slice(index * NUMBERS_PER_PART, (index + 1) * NUMBERS_PER_PART);
      const [section, file, library] = numbers.slice(1, 4).map(place);
      const [symbol, size, previous] = [symbols[numbers[0]], numbers[4], numbers[4] - numbers[5]];
      const filling = fillings.get(section.name) ?? "mixed";
      return { symbol, section, file, library, size, previous, filling };
    });
  };
  const regions = image.regions.filter(({ parts }) => parts.length);
  return { symbols, regions: new Map(regions.map((region) => [region, partsOf(region)])) };
}

/**
 * @param {Sizes[]} list
 * @returns {Sizes}
 */
export function total(list) {
  const sums = { size: 0, previous: 0 };
  for (const { size, previous } of list) {
    sums.size += size;
    sums.previous += previous;
  }
  return sums;
}

/**
 * @param {Part[]} parts
 * @param {Listing} listing
 * @returns {Row[]}
 */
export function rowsBy(parts, listing) {
  const groups = Map.groupBy(parts, (part) => part[listing]);
  return [...groups].map(([owner, parts]) => ({ owner, parts, ...total(parts) }));
}

/**
 * The sections, files or libraries that `parts` lie in, the one with the most bytes first. None
 * if the most have no such place.
 * @param {Part[]} parts
 * @param {Listing} listing
 */
export function placesOf(parts, listing) {
  const rows = rowsBy(parts, listing);
  // Where bytes lie now matters more than where they lay.
  const present = rows.filter(({ size }) => size);
  const telling = present.length ? present : rows;
  telling.sort((a, b) => b.size - a.size || b.previous - a.previous);
  const real = telling.filter(({ owner }) => owner.isReal);
  return real[0] === telling[0] ? real.map(({ owner }) => owner.name) : [];
}

/**
 * `src/main.c and 3 more`
 * @param {string[]} places
 */
export function placeWords([first = "", ...others]) {
  return others.length ? `${first} and ${others.length} more` : first;
}

/**
 * Whether `part` is code of another file that was inlined into its symbol.
 * @param {Part} part
 */
export function isInlined({ symbol, file }) {
  // A further copy of a static has its unit behind its file.
  const isHome = symbol.file === file.name || symbol.file?.startsWith(`${file.name} (`);
  return symbol.isReal && file.isReal && !isHome;
}
