// Everything about one image.

import { causeList } from "./causes.js";
import { element } from "./dom.js";
import { Explorer } from "./explorer.js";
import { findingCards } from "./findings.js";
import { regionCard, reservedLine, totalCard } from "./memory.js";
import { stackSection } from "./stack.js";
import { statusBadge } from "./verdict.js";
/** @import { Data, Firmware } from "./types.js" */

/**
 * @param {Firmware} image
 * @param {Data} data
 */
export function imagePage(image, data) {
  const { regions, findings, allowed } = image;
  const hasSymbols = regions.some(({ parts }) => parts.length);
  const explorer = hasSymbols ? new Explorer(image, data) : null;
  const heading = element(
    "header",
    "",
    element("h2", "", image.name),
    data.images.length > 1 && statusBadge(image, data.summary),
    image.change && element("span", "tag", image.change),
    element("span", "dim facts", image.facts.join(" · ")),
  );
  const cards = regions.map((region) =>
    regionCard(region, (...at) => explorer?.showSection(...at)),
  );
  const memory = element(
    "section",
    "memory",
    element("h3", "", "Memory"),
    element("div", "card", cards, image.reserved.map(reservedLine), image.totals.map(totalCard)),
    image.caveats.map((caveat) => element("p", "dim", caveat)),
  );
  const remarks = element(
    "section",
    "findings",
    element("h3", "", "Findings"),
    findingCards(findings),
    allowed.map((words) => element("p", "dim", words)),
  );
  const isAboutStack = data.summary.view === "stack";
  const stack = image.stack && stackSection(image.stack, isAboutStack);
  if (isAboutStack) return { parts: [heading, findings.length > 0 && remarks, stack], explorer };
  const columns = [regions.length > 0 && memory, findings.length + allowed.length > 0 && remarks];
  const isUsed = regions.some(({ used }) => used?.bytes);
  const unread = image.isMerged
    ? "A merged report has no symbols. The page of the run that built this image has them."
    : "No symbols could be read. `size-check top --by file` says why.";
  const parts = [
    heading,
    image.causes.length > 0 && causeList(image.causes, (...what) => explorer?.find(...what)),
    element("div", "columns", columns),
    stack,
    explorer?.view ?? (isUsed && element("p", "dim", unread)),
  ];
  return { parts, explorer };
}
