// Words for the sums that depend on a search or a zoom, written as size.rs writes its figures.

import { element } from "./dom.js";
/** @import { Delta } from "./types.js" */

const THOUSANDS = new Intl.NumberFormat("en-US");
const UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

/** @param {number} number */
export const grouped = (number) => THOUSANDS.format(number);

/** @param {number} bytes */
export const exact = (bytes) => `${grouped(bytes)} B`;

/** @param {number} bytes */
export const signed = (bytes) => (bytes > 0 ? "+" : "") + exact(bytes);

/** @param {number} bytes */
export function rounded(bytes) {
  const power = UNITS.findLastIndex((_, index) => index === 0 || bytes >= 1024 ** index);
  const units = bytes / 1024 ** power;
  return `${Number.isInteger(units) ? units : units.toFixed(1)} ${UNITS[power]}`;
}

/**
 * Rounded down, so that only a full region reads 100%.
 * @param {number} share In hundredths of a percent.
 */
export const percent = (share) => `${Math.floor(share / 100)}%`;

/**
 * @param {number} part
 * @param {number} whole
 */
export function shareOf(part, whole) {
  return whole ? `${(Math.floor((part * 1000) / whole) / 10).toFixed(1)}%` : "";
}

/**
 * @param {number} number
 * @param {string} noun
 */
export const count = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

/**
 * Nothing for a size that stayed the same.
 * @param {Delta | number | null} delta
 */
export function deltaBadge(delta) {
  if (delta === null) return null;
  const [bytes, text] =
    typeof delta === "number" ? [delta, signed(delta)] : [delta.bytes, delta.exact];
  return bytes ? element("span", bytes > 0 ? "delta up" : "delta down", text) : null;
}
