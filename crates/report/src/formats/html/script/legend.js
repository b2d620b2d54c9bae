// What the colours mean. Growth is orange against blue, which the common kinds of colour blindness
// keep apart, and each step also has a mark of its own.

import { element } from "./dom.js";
/** @import { Filling } from "./types.js" */

/** @typedef {keyof typeof GROWTHS} Growth */
/** @typedef {Growth | Filling | "mixed"} Paint */

export const GROWTHS = {
  new: { mark: "+", words: "new" },
  "grew-much": { mark: "▲▲", words: "grew 10% or more" },
  grew: { mark: "▲", words: "grew" },
  same: { mark: "", words: "same size" },
  shrank: { mark: "▼", words: "shrank" },
  "shrank-much": { mark: "▼▼", words: "shrank 10% or more" },
  gone: { mark: "×", words: "gone" },
};

/** @type {Record<Filling | "mixed", string>} */
export const FILLINGS = {
  code: "code",
  constants: "constants",
  data: "initialised data",
  zeroed: "uninitialised data",
  "stack-or-heap": "stack or heap",
  "load-image": "load image",
  gap: "padding or gap",
  room: "room to grow",
  free: "free",
  reserved: "reserved",
  filler: "filler",
  stray: "stray load",
  mixed: "mixed",
};

/**
 * @param {{ size: number, previous: number }} sizes
 * @returns {Growth}
 */
export function growthOf({ size, previous }) {
  if (size === previous) return "same";
  if (previous === 0) return "new";
  if (size === 0) return "gone";
  const isMuch = Math.abs(size - previous) * 10 >= previous;
  if (size > previous) return isMuch ? "grew-much" : "grew";
  return isMuch ? "shrank-much" : "shrank";
}

/**
 * @param {Paint} paint
 * @param {string} [mark]
 */
export const swatch = (paint, mark) => element("span", `swatch paint-${paint}`, mark);

export function growthLegend() {
  return Object.entries(GROWTHS).map(([growth, { mark, words }]) =>
    element("li", "", swatch(/** @type {Growth} */ (growth), mark), words),
  );
}

/** @param {Iterable<Filling | "mixed">} fillings */
export function fillingLegend(fillings) {
  return [...fillings].map((filling) => element("li", "", swatch(filling), FILLINGS[filling]));
}
