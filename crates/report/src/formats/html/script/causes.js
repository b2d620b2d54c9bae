// What an image's change comes from.

import { button, element } from "./dom.js";
import { deltaBadge } from "./format.js";
/** @import { Cause } from "./types.js" */

/**
 * @param {Cause[]} causes
 * @param {(region: string, name: string) => void} [find] Without it, names are no links.
 */
export function causeList(causes, find) {
  const regions = [...new Set(causes.flatMap(({ changes }) => changes.map((it) => it.region)))];
  const lines = causes.map(({ changes, words }) => {
    const figures = regions.map((region) => changes.find((it) => it.region === region)?.delta);
    const sentence = words.map((text, index) => {
      if (index % 2 === 0) return text;
      if (!find) return element("code", "", text);
      const link = button("link", () => find(changes[0].region, text), text);
      link.title = text;
      return link;
    });
    return element(
      "tr",
      "",
      figures.map((delta) => element("td", "number", deltaBadge(delta ?? null))),
      element("td", "cause", sentence),
    );
  });
  const titles = regions.map((region) => element("th", "number", region));
  const head = element("thead", "", element("tr", "", titles, element("th", "cause", "Cause")));
  const table = element("table", "", head, element("tbody", "", lines));
  return element(
    "section",
    "causes",
    element("h3", "", "Why it changed"),
    element("div", "card scrolls", table),
  );
}
