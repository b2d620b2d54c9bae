// What some symbols keep: all that the roots reach only through them, as `size-check why` has it.

/** @import { Owner } from "./parts.js" */

/** @typedef {{ symbol: Owner | undefined, size: number, edges: number[] }} GraphNode */

export class References {
  /** @type {GraphNode[]} */
  #nodes = [];
  #reached;

  /**
   * @param {number[]} packed
   * @param {Owner[]} symbols
   */
  constructor(packed, symbols) {
    for (let at = 0; at < packed.length; at += 3 + packed[at + 2]) {
      const edges = packed.slice(at + 3, at + 3 + packed[at + 2]);
      this.#nodes.push({ symbol: symbols[packed[at]], size: packed[at + 1], edges });
    }
    this.#reached = this.#reach(new Set());
  }

  /**
   * The nodes that would go with `symbols`, their own among them. One that nothing reaches keeps
   * nothing.
   * @param {Set<Owner>} symbols
   */
  keptBy(symbols) {
    const remaining = this.#reach(symbols);
    return [...this.#reached].filter((node) => !remaining.has(node));
  }

  /** @param {Set<Owner>} without */
  #reach(without) {
    // A set's loop also visits what is added on the way.
    const reached = new Set(this.#nodes.slice(0, 1));
    for (const { edges } of reached) {
      for (const edge of edges) {
        const target = this.#nodes[edge];
        if (!(target.symbol && without.has(target.symbol))) reached.add(target);
      }
    }
    return reached;
  }
}
