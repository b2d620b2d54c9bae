// Shortens names for tiles. Neighbours share the start of a path or a namespace, so the end stays.

/**
 * @param {string} path
 * @param {number} room In characters.
 */
export function fitPath(path, room) {
  if (path.length <= room) return path;
  // Every crate has a `src/`, which tells none from another.
  const telling = path.replace(/(?<=.\/)src\/$/, "");
  const end = lastSteps(telling.split(/(?<=\/)/), room);
  return end === telling ? telling : `…/${end}`;
}

/**
 * @param {string} name
 * @param {number} room In characters.
 */
export function fitSymbol(name, room) {
  // The brackets of `operator<` and `operator()` are part of the name.
  if (name.length <= room || /\boperator\b/.test(name)) return name;
  if (name.startsWith("[constants of ")) return "[constants]";
  // All of embassy's tasks are one function, and differ only in its argument.
  const task = name.match(/\bTaskStorage<(.+?)>+::poll$/)?.[1];
  const ofType = withoutArguments(task ?? name).replace(/^<(.*?)(?: as .*)?>/, "$1");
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
