// Replaces the page's plain text with the report.

import { element, fill } from "./dom.js";
import { findingCards } from "./findings.js";
import { imageParts } from "./image.js";
import { overview } from "./overview.js";
import { verdictBanner } from "./verdict.js";
/** @import { Data } from "./types.js" */

/** @param {Data} data */
function showReport(data) {
  const { summary, images } = data;
  const stage = element("div", "image");
  /** @param {number} index */
  const choose = (index) => {
    list?.mark(index);
    fill(stage, imageParts(images[index], data));
  };
  const list = images.length > 1 ? overview(data, choose) : null;
  const parts = [verdictBanner(data, choose), ...findingCards(summary.problems), list?.view, stage];
  fill(document.body, element("main", "", parts));
  // Images come with the worst first.
  if (images.length) choose(summary.status === "passed" ? (summary.tightest?.image ?? 0) : 0);
}

/** @param {KeyboardEvent} event */
function focusSearchOnSlash(event) {
  const isTyping = event.target instanceof HTMLInputElement && event.target.type === "search";
  const search = document.getElementById("search");
  if (event.key !== "/" || event.metaKey || isTyping || !search) return;
  event.preventDefault();
  search.focus();
}

showReport(JSON.parse(document.getElementById("data")?.textContent ?? ""));
document.addEventListener("keydown", focusSearchOnSlash);
