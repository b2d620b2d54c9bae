// The view lives in the address, so that it survives a reload, follows Back, and can be shared.

/**
 * A key that is absent has its default, and so has one whose value means nothing in this report.
 * @typedef {"image" | "region" | "by" | "show" | "search" | "zoom" | "list" | "only" | "sort"
 *   | "page" | "commit" | "scale"} ViewKey
 * @typedef {Partial<Record<ViewKey, string | string[] | null>>} ViewChanges
 */

let shownView = new URLSearchParams();
/** @type {(view: URLSearchParams) => void} */
let showView = () => {};

/**
 * Calls `show` now, and for each later view.
 * @param {(view: URLSearchParams) => void} show
 */
export function followAddress(show) {
  showView = show;
  const read = () => show((shownView = new URLSearchParams(location.hash.slice(1))));
  addEventListener("popstate", read);
  read();
}

/**
 * Changes the view, and goes back to the table's first page unless told otherwise.
 * @param {ViewChanges} changes
 * @param {"step" | "amend"} [how] Back undoes a step, along with all that amended it.
 */
export function go(changes, how = "step") {
  const view = new URLSearchParams(shownView);
  for (const [key, values] of Object.entries({ page: null, ...changes })) {
    view.delete(key);
    for (const value of [values].flat()) if (value) view.append(key, value);
  }
  view.sort();
  enter(view, how);
}

/**
 * Nothing of the view carries over to another image.
 * @param {string} image
 */
export const goToImage = (image) => enter(new URLSearchParams({ image }), "step");

/**
 * @param {URLSearchParams} view
 * @param {"step" | "amend"} how
 */
function enter(view, how) {
  if (`${view}` === `${shownView}`) return;
  const address = new URL(location.href);
  address.hash = `${view}`.replaceAll("%2F", "/");
  // A browser refuses too many changes of the address in a row, so the view must not depend on it.
  try {
    history[how === "step" ? "pushState" : "replaceState"](null, "", address);
  } finally {
    showView((shownView = view));
  }
}
