// A region's symbols, and their sums by folder and file, by library or by section.

/** @import { Data, Filling, Grouping, Region } from "./types.js" */

/**
 * @typedef {object} Row
 * @property {string} name
 * @property {string | null} section
 * @property {string | null} file
 * @property {string | null} library
 * @property {number} size
 * @property {number} previous
 * @property {Filling | "mixed"} filling
 * @property {string} searchText
 */

/**
 * @typedef {object} Branch
 * @property {string} name
 * @property {Row | null} row Only a leaf has one.
 * @property {boolean} isBundle
 * @property {Branch | null} parent
 * @property {Branch[]} children The heaviest first.
 * @property {number} size
 * @property {number} previous
 * @property {number} weight What its area stands for.
 * @property {number} rowCount
 * @property {Filling | "mixed"} filling
 */

/** @type {Record<Grouping, (row: Row) => string[]>} */
const PATHS = {
  file: ({ file, library }) => {
    // A folder keeps its slash, so that joined folders read as a path.
    if (file) return file.split(/(?<=\/)/);
    return library ? ["[no file]", library] : ["[no file]"];
  },
  library: ({ library, file }) => [library ?? "[no library]", file ?? "[no file]"],
  section: ({ section, file }) => [section ?? "[in no one section]", file ?? "[no file]"],
};

/**
 * @param {Region} region
 * @param {Data["names"]} names
 * @returns {Row[]}
 */
export function unpackRows({ symbols, stretches }, names) {
  const fillings = new Map(stretches.map(({ section, filling }) => [section, filling]));
  return Array.from({ length: symbols.length / 6 }, (_, index) => {
    const numbers = symbols.slice(index * 6, index * 6 + 6);
    const texts = numbers.slice(0, 4).map((number) => names[number]);
    const [[name, section, file, library], [size, previous]] = [texts, numbers.slice(4)];
    const filling = (section !== null && fillings.get(section)) || "mixed";
    const searchText = texts.join("\n").toLowerCase();
    return { name: name ?? "", section, file, library, size, previous, filling, searchText };
  });
}

/**
 * @param {string} name
 * @param {Row[]} rows
 * @param {Grouping} grouping
 * @param {(row: Row) => number} weigh
 */
export function growTree(name, rows, grouping, weigh) {
  const root = emptyBranch(name, null);
  /** @type {Map<Branch, Map<string, Branch>>} */
  const groups = new Map();
  for (const row of rows) {
    let parent = root;
    for (const step of PATHS[grouping](row)) {
      const siblings = groups.get(parent) ?? new Map();
      groups.set(parent, siblings);
      if (!siblings.has(step)) siblings.set(step, addChild(parent, step));
      parent = siblings.get(step);
    }
    const { size, previous, filling } = row;
    const figures = { row, size, previous, filling, weight: weigh(row), rowCount: 1 };
    Object.assign(addChild(parent, row.name), figures);
  }
  settle(root);
  return root;
}

/**
 * A branch that stands for some children of `parent`, which stay where they are.
 * @param {string} name
 * @param {Branch} parent
 * @param {Branch[]} children
 */
export function bundle(name, parent, children) {
  return sumUp({ ...emptyBranch(name, parent), children, isBundle: true });
}

/**
 * @param {Branch} branch
 * @returns {Row[]}
 */
export function rowsUnder(branch) {
  return branch.row ? [branch.row] : branch.children.flatMap(rowsUnder);
}

/**
 * From the root to `branch`.
 * @param {Branch} branch
 * @returns {Branch[]}
 */
export function lineage(branch) {
  return branch.parent ? [...lineage(branch.parent), branch] : [branch];
}

/**
 * @param {string} name
 * @param {Branch | null} parent
 * @returns {Branch}
 */
function emptyBranch(name, parent) {
  const figures = { size: 0, previous: 0, weight: 0, rowCount: 0 };
  return { name, row: null, isBundle: false, parent, children: [], filling: "mixed", ...figures };
}

/**
 * @param {Branch} parent
 * @param {string} name
 */
function addChild(parent, name) {
  const child = emptyBranch(name, parent);
  parent.children.push(child);
  return child;
}

/** @param {Branch} branch */
function settle(branch) {
  if (branch.row) return;
  // A folder that holds one thing would only cost a frame and a click.
  while (branch.parent && branch.name.endsWith("/") && branch.children.length === 1) {
    const [only] = branch.children;
    if (only.row) break;
    branch.name += only.name;
    branch.children = only.children;
  }
  for (const child of branch.children) {
    child.parent = branch;
    settle(child);
  }
  branch.children.sort((a, b) => b.weight - a.weight);
  sumUp(branch);
}

/** @param {Branch} branch */
function sumUp(branch) {
  /** @type {Map<Branch["filling"], number>} */
  const weights = new Map();
  for (const child of branch.children) {
    branch.size += child.size;
    branch.previous += child.previous;
    branch.weight += child.weight;
    branch.rowCount += child.rowCount;
    weights.set(child.filling, (weights.get(child.filling) ?? 0) + child.weight);
  }
  const most = [...weights].find(([, weight]) => weight >= branch.weight * 0.75);
  branch.filling = most ? most[0] : "mixed";
  return branch;
}
