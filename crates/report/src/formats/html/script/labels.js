// Shortens names for tiles. Neighbours share the start of a path or a namespace, so the end stays.

/**
 * @param {string} path
 * @param {number} room In characters.
 */
export function fitPath(path, room) {
  const end = lastSteps(path.split(/(?<=\/)/), room);
  return end === path ? path : `…/${end}`;
}

/**
 * @param {string} name
 * @param {number} room In characters.
 */
export function fitSymbol(name, room) {
  // The brackets of `operator<` and `operator()` are part of the name.
  if (name.length <= room || /\boperator\b/.test(name)) return name;
  const ofType = withoutArguments(name).replace(/^<(.*?)(?: as .*)?>/, "$1");
  return lastSteps(ofType.replace(/^::/, "").split(/(?<=::)/), room) || name;
}

/**
 * Keeps the brackets of Rust's `<T as Trait>::f`.
 * @param {string} name
 * @returns {string}
 */
function withoutArguments(name) {
  const shorter = name.replace(/(?:::)?(?<!^)<[^<>]*>|\([^()]*\)/g, "");
  return shorter === name ? name : withoutArguments(shorter);
}

/**
 * As many as fit, and at least one.
 * @param {string[]} steps
 * @param {number} room
 */
function lastSteps(steps, room) {
  let first = 0;
  while (first < steps.length - 1 && steps.slice(first).join("").length > room) first++;
  return steps.slice(first).join("");
}
