// Draws a branch as nested tiles. What is too small to see shares one tile, so the number of
// elements depends on the window and not on the image.

import { element } from "./dom.js";
import { deltaBadge, rounded, signed } from "./format.js";
import { fitPath, fitSymbol } from "./labels.js";
import { GROWTHS, growthOf } from "./legend.js";
import { isInlined } from "./parts.js";
import { squarify } from "./squarify.js";
import { bundle } from "./tree.js";
/** @import { Box } from "./squarify.js" */
/** @import { Branch } from "./tree.js" */

/** @typedef {{ branch: Branch, box: Box, view: HTMLElement }} Tile */
/** @typedef {{ byGrowth: boolean, branches: WeakMap<Element, Branch> }} Drawing */

const SMALLEST_AREA = 170;
/** With fewer, a zoom into many equal symbols would show the same one tile again. */
const FEWEST_OUTER_TILES = 150;
const HEADING_HEIGHT = 19;
const LINE_HEIGHT = 15;
const FRAME = 3;
/** About the width of a label's character. */
const CHARACTER = 6.2;

/**
 * @param {Branch} branch
 * @param {number} width
 * @param {number} height
 * @param {Drawing} drawing
 * @returns {Tile[]}
 */
export function outerTiles(branch, width, height, drawing) {
  const box = { x: 0, y: 0, width, height };
  const shown = branch.row ? [branch] : visibleChildren(branch, box, FEWEST_OUTER_TILES);
  return layOut(
    shown.filter(({ weight }) => weight > 0),
    box,
    drawing,
  );
}

/**
 * @param {Branch} branch
 * @param {Box} box
 * @param {number} fewest
 */
function visibleChildren(branch, { width, height }, fewest) {
  const lightest = (SMALLEST_AREA * branch.weight) / (width * height);
  const weighty = branch.children.filter(({ weight }) => weight > 0);
  const cut = weighty.findIndex(({ weight }, index) => index >= fewest && weight < lightest);
  if (cut < 0 || cut === weighty.length - 1) return weighty;
  return [...weighty.slice(0, cut), bundle(branch, cut)];
}

/**
 * @param {Branch[]} branches
 * @param {Box} within
 * @param {Drawing} drawing
 * @returns {Tile[]}
 */
function layOut(branches, within, drawing) {
  const boxes = squarify(
    branches.map(({ weight }) => weight),
    within,
  );
  return branches.map((branch, index) => {
    const box = boxes[index];
    // Rounding the edges, and not the sizes, leaves no seams.
    const [left, top] = [Math.round(box.x), Math.round(box.y)];
    const width = Math.round(box.x + box.width) - left;
    const height = Math.round(box.y + box.height) - top;
    const view = frame(branch, width, height, drawing) ?? solid(branch, width, height, drawing);
    view.style.cssText = `left:${left}px;top:${top}px;width:${width}px;height:${height}px`;
    drawing.branches.set(view, branch);
    return { branch, box, view };
  });
}

/**
 * A tile that shows its children, if it has the room.
 * @param {Branch} branch
 * @param {number} width
 * @param {number} height
 * @param {Drawing} drawing
 */
function frame(branch, width, height, drawing) {
  if (branch.row || branch.isBundle || width < 56 || height < HEADING_HEIGHT + 22) return null;
  const inner = {
    x: FRAME,
    y: HEADING_HEIGHT,
    width: width - 2 * FRAME - 1,
    height: height - HEADING_HEIGHT - FRAME - 1,
  };
  const heading = element(
    "div",
    "heading",
    element("b", "", fitPath(branch.name, (width > 190 ? width - 70 : width) / CHARACTER)),
    width > 190 && element("span", "dim", rounded(branch.size)),
    width > 130 && deltaBadge(branch.size - branch.previous),
  );
  const tiles = layOut(visibleChildren(branch, inner, 0), inner, drawing);
  return element(
    "div",
    "tile frame",
    heading,
    tiles.map(({ view }) => view),
  );
}

/**
 * @param {Branch} branch
 * @param {number} width
 * @param {number} height
 * @param {Drawing} drawing
 */
function solid(branch, width, height, { byGrowth }) {
  const growth = growthOf(branch);
  const view = element("div", `tile solid paint-${byGrowth ? growth : branch.filling}`);
  const mark = byGrowth ? GROWTHS[growth].mark : "";
  if (width >= 40 && height >= 18) {
    const lines = Math.floor((height - 4) / LINE_HEIGHT);
    const host = branch.row?.parts.every(isInlined) ? "in " : "";
    const room = width / CHARACTER - mark.length - host.length;
    const name = host + (branch.row ? fitSymbol : fitPath)(branch.name, room);
    const change = growth !== "same" && growth !== "new" && signed(branch.size - branch.previous);
    const figures = [rounded(branch.size), change].filter(Boolean).slice(0, Math.max(lines - 1, 0));
    // A name wraps only where each of its words could have a line.
    const words = `${mark} ${name}`.trimStart().split(/(?<=[^_]_|::|[ /-])/);
    const wraps = words.length + figures.length <= lines;
    const label = words.flatMap((word) => [word, wraps && element("wbr")]);
    view.append(element("b", wraps ? "wraps" : "", label));
    view.append(...figures.map((figure) => element("span", "", figure)));
  } else if (mark && width >= 12 && height >= 12) {
    view.append(element("i", "", mark[0]));
  }
  return view;
}
