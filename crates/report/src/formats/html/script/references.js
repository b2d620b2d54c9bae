// What some symbols keep: all that the roots reach only through them, as `size-check why` has it.

/** @import { Owner } from "./parts.js" */

/** @typedef {{ symbol: Owner | undefined, size: number, edges: number[] }} GraphNode */

/** An edge is a reference, a tie that only the linker makes, or a doubt. */
const WEAKNESSES = [0, 1, 2];

export class References {
  /** @type {GraphNode[]} */
  #nodes = [];
  /** For each weakness, the nodes that edges no weaker than that lead to. */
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
    this.#reached = WEAKNESSES.map((weakness) => this.#reach(weakness, new Set()));
  }

  /**
   * The nodes that would go with `symbols`, their own among them. Each symbol is taken out of the
   * firmest graph that reaches it. One that nothing reaches keeps nothing.
   * @param {Set<Owner>} symbols
   */
  keptBy(symbols) {
    const own = this.#nodes.filter(({ symbol }) => symbol && symbols.has(symbol));
    const firmest = Map.groupBy(own, (node) => this.#reached.findIndex((it) => it.has(node)));
    firmest.delete(-1);
    const lost = [...firmest].flatMap(([weakness, nodes]) => {
      const remaining = this.#reach(weakness, new Set(nodes));
      return [...this.#reached[weakness]].filter((node) => !remaining.has(node));
    });
    return [...new Set(lost)];
  }

  /**
   * @param {number} weakness
   * @param {Set<GraphNode>} without
   */
  #reach(weakness, without) {
    // A set's loop also visits what is added on the way.
    const reached = new Set(this.#nodes.slice(0, 1));
    for (const { edges } of reached) {
      for (const edge of edges) {
        const target = this.#nodes[Math.floor(edge / WEAKNESSES.length)];
        if (edge % WEAKNESSES.length <= weakness && !without.has(target)) reached.add(target);
      }
    }
    return reached;
  }
}
