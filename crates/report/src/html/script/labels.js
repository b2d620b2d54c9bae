// Shortens names for tiles. Neighbours share the start of a path or a namespace, so the end stays.

/**
 * @param {string} path
 * @param {number} room In characters.
 */
export const fitPath = (path, room) => dropLeading(path.split(/(?<=\/)/), "…/", room);

/**
 * @param {string} name
 * @param {number} room In characters.
 */
export function fitSymbol(name, room) {
  if (name.length <= room) return name;
  let depth = 0;
  let bare = "";
  for (const character of name) {
    if ("<(".includes(character)) depth++;
    if (depth === 0) bare += character;
    if (">)".includes(character)) depth--;
  }
  // The brackets of `operator<` do not pair up, and those of `operator()` are its name.
  const isWhole = depth === 0 && bare && !name.includes("operator");
  return isWhole ? dropLeading(bare.replace(/^::/, "").split(/(?<=::)/), "…", room) : name;
}

/**
 * @param {string[]} steps
 * @param {string} ellipsis
 * @param {number} room
 */
function dropLeading(steps, ellipsis, room) {
  let first = 0;
  while (first < steps.length - 1 && steps.slice(first).join("").length > room) first++;
  return (first ? ellipsis : "") + steps.slice(first).join("");
}
