// Cuts a box into boxes of given weights, and finds the way from one of them to the next.

/** @typedef {{ x: number, y: number, width: number, height: number }} Box */

/**
 * Lays strips along the shorter side, and ends each when one more box would make it less square.
 * @param {number[]} weights Above zero.
 * @param {Box} box
 * @returns {Box[]}
 */
export function squarify(weights, { x, y, width, height }) {
  const scale = (width * height) / weights.reduce((sum, weight) => sum + weight, 0);
  const areas = weights.map((weight) => weight * scale);
  /** @type {Box[]} */
  const boxes = [];
  while (boxes.length < areas.length) {
    const isColumn = width >= height;
    const side = isColumn ? height : width;
    const strip = nextStrip(areas, boxes.length, side);
    const thickness = strip.reduce((sum, area) => sum + area, 0) / side;
    let along = 0;
    for (const area of strip) {
      const length = area / thickness;
      if (isColumn) boxes.push({ x, y: y + along, width: thickness, height: length });
      else boxes.push({ x: x + along, y, width: length, height: thickness });
      along += length;
    }
    if (isColumn) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
  }
  return boxes;
}

/**
 * @param {number[]} areas
 * @param {number} start
 * @param {number} side
 */
function nextStrip(areas, start, side) {
  let [sum, least, most, best, end] = [0, Infinity, 0, Infinity, start];
  for (; end < areas.length; end++) {
    sum += areas[end];
    [least, most] = [Math.min(least, areas[end]), Math.max(most, areas[end])];
    const square = (sum / side) ** 2;
    const worst = Math.max(most / square, square / least);
    if (worst > best) break;
    best = worst;
  }
  return areas.slice(start, end);
}

/**
 * The index of the box that touches `from` on one side, nearest to its middle; -1 at the edge.
 * @param {Box[]} boxes
 * @param {Box} from
 * @param {"x" | "y"} axis
 * @param {1 | -1} direction
 */
export function neighbour(boxes, from, axis, direction) {
  const ROUNDING = 1e-6;
  const across = axis === "x" ? "y" : "x";
  /** @type {(box: Box, axis: "x" | "y") => number} */
  const end = (box, axis) => box[axis] + (axis === "x" ? box.width : box.height);
  const middle = (from[across] + end(from, across)) / 2;
  const distances = boxes.map((box) => {
    const gap = direction > 0 ? box[axis] - end(from, axis) : from[axis] - end(box, axis);
    if (box === from || Math.abs(gap) > ROUNDING) return Infinity;
    return Math.max(box[across] - middle, middle - end(box, across));
  });
  const nearest = Math.min(...distances);
  return nearest === Infinity ? -1 : distances.indexOf(nearest);
}
