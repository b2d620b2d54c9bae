// What a search matches.

/** @import { Part } from "./parts.js" */

/**
 * A name in quotes is that symbol alone. Otherwise each word must be in a name or a place, or be
 * a pattern such as `*printf*` for the symbol's name.
 * @param {string} query
 * @returns {(part: Part) => boolean}
 */
export function matcher(query) {
  const quoted = query.trim().match(/^"(.+)"$/)?.[1];
  if (quoted) return ({ symbol }) => symbol.name === quoted;
  const tests = wordsOf(query).map((word) => {
    const pieces = word.split("*");
    return (/** @type {Part} */ { symbol, section, file, library }) =>
      symbol.lowerCase.includes(word) ||
      (pieces.length > 1 && fitsPattern(symbol.lowerCase, pieces)) ||
      [section, file, library].some((place) => place.isReal && place.lowerCase.includes(word));
  });
  return (part) => tests.every((test) => test(part));
}

/** @param {string} query */
export const wordsOf = (query) => query.toLowerCase().split(/\s+/).filter(Boolean);

/**
 * @param {string} name
 * @param {string[]} pieces What stands before, between and after the stars.
 */
function fitsPattern(name, [first, ...pieces]) {
  const last = pieces.pop() ?? "";
  let reached = first.length;
  for (const piece of pieces) {
    const found = name.indexOf(piece, reached);
    if (found < 0) return false;
    reached = found + piece.length;
  }
  return name.startsWith(first) && name.endsWith(last) && reached <= name.length - last.length;
}
