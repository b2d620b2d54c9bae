// Replaces the page's plain text with the report.

import { followAddress } from "./address.js";
import { element, fill } from "./dom.js";
import { findingCards } from "./findings.js";
import { imagePage } from "./image.js";
import { overview } from "./overview.js";
import { verdictBanner } from "./verdict.js";
/** @import { Data } from "./types.js" */

/** @param {Data} data */
function showReport(data) {
  const { summary, images } = data;
  const stage = element("div", "image");
  const list = images.length > 1 ? overview(data) : null;
  const parts = [verdictBanner(data), ...findingCards(summary.problems), list?.view, stage];
  fill(document.body, element("main", "", parts));
  if (!images.length) return;

  /** @type {{ index: number } & ReturnType<typeof imagePage> | null} */
  let shown = null;
  followAddress((view) => {
    const named = images.findIndex(({ name }) => name === view.get("image"));
    const index = named < 0 ? summary.opening : named;
    if (shown?.index !== index) {
      shown = { index, ...imagePage(images[index], data) };
      fill(stage, shown.parts);
      list?.mark(index);
    }
    shown.explorer?.show(view);
  });
  // Who shares a zoom or a search means the reader to see it.
  if (/[#&](zoom|search)=/.test(location.hash)) stage.querySelector(".explorer")?.scrollIntoView();
}

/** @param {KeyboardEvent} event */
function focusSearchOnSlash(event) {
  const isTyping = event.target instanceof HTMLInputElement && event.target.type === "search";
  const search = document.getElementById("search");
  if (event.key !== "/" || event.metaKey || isTyping || !search) return;
  event.preventDefault();
  search.closest(".explorer")?.scrollIntoView();
  search.focus({ preventScroll: true });
}

showReport(JSON.parse(document.getElementById("data")?.textContent ?? ""));
document.addEventListener("keydown", focusSearchOnSlash);
