// The data of the history page, as history.rs writes it. Each list has one item for each commit.

/** @import { Cause } from "../types.js" */

/**
 * @typedef {object} History
 * @property {Commit[]} commits The oldest first.
 * @property {Timeline[]} images
 */

/** @typedef {{ id: string, subject: string, day: string }} Commit */

/**
 * @typedef {object} Timeline
 * @property {string} name
 * @property {Series[]} regions
 * @property {(Sample | null)[]} samples Null where the commit's budgets.toml lacks the image.
 * @property {number[]} steps The commits that changed the most, the largest first.
 */

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {(number | null)[]} used
 * @property {(number | null)[]} delta
 * @property {(number | null)[]} budget
 * @property {(number | null)[]} length
 * @property {number | null} change Over the whole range.
 * @property {[string, string] | null} forecast The answer, and how it was worked out.
 */

/**
 * @typedef {object} Sample
 * @property {"passed" | "failed" | "unchecked"} status
 * @property {string} [reason] Why it is unchecked.
 * @property {string | null} [against] The commit that its change is counted from.
 * @property {Cause[]} [causes]
 * @property {true} [hasOverflowed]
 * @property {[string, string]} [compilers] The old and the new, if they differ.
 */

export {};
