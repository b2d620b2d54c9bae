// Findings and problems, in the form of a compiler's errors.

import { element } from "./dom.js";
/** @import { Finding } from "./types.js" */

const MOST_OPEN = 3;

/** @param {Finding[]} findings The worst first. */
export function findingCards(findings) {
  return findings.map(({ level, code, message, excerpt, notes, help }, index) => {
    const label = element("b", "level", code ? `${level}[${code}]` : level);
    const card = element(
      "details",
      `card finding ${level}`,
      element("summary", "", label, " ", element("span", "message", prose(message))),
      excerpt && source(excerpt),
      notes.map(([first, ...list]) => aside("note", first ?? "", list)),
      help && aside("help", help, []),
    );
    card.open = level !== "note" && index < MOST_OPEN;
    return card;
  });
}

/** @param {NonNullable<Finding["excerpt"]>} excerpt */
function source({ place, line, parts: [before, marked, after] }) {
  const text = element("code", "", before, element("mark", "", marked), after);
  const numbered = element("div", "line", element("span", "dim", `${line}`), text);
  return element("figure", "excerpt", element("figcaption", "dim", place), numbered);
}

/**
 * @param {"note" | "help"} kind
 * @param {string} text
 * @param {string[]} list
 */
function aside(kind, text, list) {
  const items =
    list.length > 0 &&
    element(
      "pre",
      "",
      list.map((item) => element("div", "", item)),
    );
  return element("div", "aside", element("b", "", `${kind}: `), prose(text), items);
}

/**
 * The backticks stay, since a name may have some of its own. A size stays on one line with its unit.
 * @param {string} text
 */
export function prose(text) {
  return text.split(/(`[^`]+`|\b[\d,.]+ (?:[KMG]i)?B\b)/).map((part, index) => {
    if (index % 2 === 0) return part;
    return part.startsWith("`") ? element("code", "", part) : element("span", "unbroken", part);
  });
}
