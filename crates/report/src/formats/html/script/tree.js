// A region's parts, summed up by folder and file, by library or by section, and then by symbol.

import { grouped } from "./format.js";
import { rowsBy } from "./parts.js";
/** @import { Owner, Part, Row, Sizes } from "./parts.js" */
/** @import { Filling, Grouping } from "./types.js" */

/**
 * @typedef {object} Branch
 * @property {string} name
 * @property {string} key Tells it from its siblings, in the address.
 * @property {Row | null} row Only a leaf has one: the bytes of one symbol that lie here.
 * @property {boolean} isBundle
 * @property {Branch | null} parent
 * @property {Branch[]} children The heaviest first.
 * @property {Map<number, Branch>} [bundles] By the number of children that they leave out.
 * @property {number} size
 * @property {number} previous
 * @property {number} weight What its area stands for.
 * @property {Filling | "mixed"} filling
 */

/** @type {Record<Grouping, (part: Part) => string[]>} */
const PATHS = {
  file: ({ file, library }) => {
    // A folder keeps its slash, so that joined folders read as a path.
    if (file.isReal) return file.name.split(/(?<=\/)/);
    return library.isReal ? [file.name, library.name] : [file.name];
  },
  library: ({ library, file }) => withFile(library, file),
  section: ({ section, file }) => withFile(section, file),
};

/** @type {(outer: Owner, file: Owner) => string[]} */
const withFile = (outer, file) => (outer === file ? [outer.name] : [outer.name, file.name]);

const BUNDLE_KEY = /^after (\d+)$/;

/**
 * @param {string} name
 * @param {Part[]} parts
 * @param {Grouping} grouping
 * @param {(sizes: Sizes) => number} weigh
 */
export function growTree(name, parts, grouping, weigh) {
  const root = emptyBranch(name, null);
  /** @type {Map<Branch, Map<string, Branch>>} */
  const groups = new Map();
  const homes = Map.groupBy(parts, (part) => {
    let parent = root;
    for (const step of PATHS[grouping](part)) {
      const siblings = groups.get(parent) ?? new Map();
      groups.set(parent, siblings);
      if (!siblings.has(step)) siblings.set(step, addChild(parent, step));
      parent = siblings.get(step);
    }
    return parent;
  });
  for (const [parent, parts] of homes) {
    for (const row of rowsBy(parts, "symbol")) {
      const { owner, size, previous } = row;
      const key = owner.hasNamesake ? `${owner.name} in ${owner.file}` : owner.name;
      const fillings = new Set(row.parts.map(({ filling }) => filling));
      const filling = fillings.size > 1 ? "mixed" : row.parts[0].filling;
      const figures = { key, row, size, previous, filling, weight: weigh(row) };
      Object.assign(addChild(parent, owner.name), figures);
    }
  }
  settle(root);
  return root;
}

/**
 * A branch that stands for the children of `parent` after the first `cut`, which stay where they are.
 * @param {Branch} parent
 * @param {number} cut
 */
export function bundle(parent, cut) {
  const known = (parent.bundles ??= new Map()).get(cut);
  if (known) return known;
  const children = parent.children.slice(cut);
  const name = `[${grouped(children.filter(({ weight }) => weight > 0).length)} smaller]`;
  const made = { ...emptyBranch(name, parent), key: `after ${cut}`, children, isBundle: true };
  parent.bundles.set(cut, sumUp(made));
  return made;
}

/**
 * @param {Branch} branch
 * @returns {Part[]}
 */
export function partsUnder(branch) {
  return branch.row ? branch.row.parts : branch.children.flatMap(partsUnder);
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
 * The way to `branch` for the address, with a file's folders in one step.
 * @param {Branch} branch
 */
export function pathTo(branch) {
  /** @type {string[]} */
  const steps = [];
  for (const { key, isBundle } of lineage(branch).slice(1)) {
    steps.push(steps.at(-1)?.endsWith("/") && !isBundle ? steps.pop() + key : key);
  }
  return steps;
}

/**
 * Follows `path` as far as it leads.
 * @param {Branch} branch
 * @param {string[]} path
 * @returns {Branch}
 */
export function follow(branch, [step, ...rest]) {
  if (!step) return branch;
  const child = branch.children.find(({ key }) => key === step);
  if (child) return follow(child, rest);
  const folder = branch.children.find(({ key }) => key.endsWith("/") && step.startsWith(key));
  if (folder) return follow(folder, [step.slice(folder.key.length), ...rest]);
  const cut = Number(step.match(BUNDLE_KEY)?.[1]);
  return cut < branch.children.length ? follow(bundle(branch, cut), rest) : branch;
}

/**
 * @param {string} name
 * @param {Branch | null} parent
 * @returns {Branch}
 */
function emptyBranch(name, parent) {
  const figures = { size: 0, previous: 0, weight: 0, filling: /** @type {const} */ ("mixed") };
  return { name, key: name, row: null, isBundle: false, parent, children: [], ...figures };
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
  // A folder that holds one thing would only cost a frame and a click, as would `[padding]` around
  // `[padding]`.
  while (branch.parent && branch.children.length === 1) {
    const [only] = branch.children;
    if (only.row && !only.row.owner.isReal && only.name === branch.name) {
      Object.assign(branch, only, { parent: branch.parent });
    } else if (!only.row && branch.name.endsWith("/")) {
      branch.key = branch.name += only.name;
      branch.children = only.children;
    } else {
      break;
    }
  }
  if (branch.row) return;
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
    weights.set(child.filling, (weights.get(child.filling) ?? 0) + child.weight);
  }
  const most = [...weights].find(([, weight]) => weight >= branch.weight * 0.75);
  branch.filling = most ? most[0] : "mixed";
  return branch;
}
