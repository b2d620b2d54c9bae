// The lines above the table that say what the selection keeps.

import { element, fill } from "./dom.js";
import { count, exact } from "./format.js";
import { isInlined, rowsBy } from "./parts.js";
/** @import { Owner, Part } from "./parts.js" */
/** @import { GraphNode } from "./references.js" */

const MOST_KEPT_LISTED = 20;

/**
 * The symbols that `selected` has all of, or the part that is their own file's. Code that was
 * inlined into a function does not select that function.
 * @param {Part[]} selected
 * @param {Map<Owner, number>} sizes Of the whole symbols.
 */
export function symbolsIn(selected, sizes) {
  const rows = rowsBy(selected, "symbol").filter(({ owner, size }) => owner.isReal && size);
  const own = rows.filter(
    ({ owner, size, parts }) =>
      size === sizes.get(owner) || parts.some((it) => it.size && !isInlined(it)),
  );
  return own.map(({ owner }) => owner);
}

export class Keeps {
  view = element("details", "keeps");

  /**
   * @param {Set<Owner>} symbols
   * @param {GraphNode[]} kept
   * @param {string} where Such as ` of all regions`.
   */
  show(symbols, kept, where) {
    this.view.hidden = !symbols.size;
    const [subject, object] =
      symbols.size === 1
        ? ["This symbol", "it keeps"]
        : [`These ${count(symbols.size, "symbol")}${where}`, "they keep"];
    const words = kept.length
      ? [`${subject} and what only ${object} come to `, element("b", "", exact(sizeOf(kept)))]
      : [`${subject}: reached by nothing`];

    const isOwn = (/** @type {GraphNode} */ { symbol }) => !!symbol && symbols.has(symbol);
    const others = Map.groupBy(
      kept.filter((node) => node.size && !isOwn(node)),
      ({ symbol }) => symbol,
    );
    const rows = [...others].map(([symbol, nodes]) => ({
      name: symbol?.name ?? "[strings, constants and unwind tables]",
      size: sizeOf(nodes),
    }));
    rows.sort((a, b) => b.size - a.size);
    const rest = rows.splice(MOST_KEPT_LISTED);
    if (rest.length) rows.push({ name: `[${rest.length} more]`, size: sizeOf(rest) });
    rows.unshift({ name: "[the selection itself]", size: sizeOf(kept.filter(isOwn)) });
    const lines = rows.map(({ name, size }) =>
      element("tr", "", element("td", "number", exact(size)), element("td", "name", name)),
    );
    const table = element("table", "", element("tbody", "", lines));
    fill(this.view, element("summary", "", words), table);
  }
}

/** @param {{ size: number }[]} list */
const sizeOf = (list) => list.reduce((sum, { size }) => sum + size, 0);
