// What one commit changed.

import { causeList } from "../causes.js";
import { button, element } from "../dom.js";
import { deltaBadge, exact } from "../format.js";
/** @import { Commit, Sample, Timeline } from "./types.js" */

/**
 * A word or two for a commit that is not like the others.
 * @param {Sample | null} sample
 */
export function commitBadges(sample) {
  if (!sample) return [element("span", "tag", "no image")];
  return [
    sample.status === "unchecked" && element("span", "badge warning", "not built"),
    sample.status === "failed" && element("span", "badge failed", sample.hasOverflowed ? "overflow" : "over budget"),
    sample.compilers && element("span", "badge note", "new compiler"),
  ];
}

/**
 * @param {number} index
 * @param {Timeline} timeline
 * @param {Commit[]} commits
 * @param {(commit: number) => void} choose
 */
export function commitPanel(index, timeline, commits, choose) {
  const [{ id, subject, day }, sample] = [commits[index], timeline.samples[index]];
  const move = (by = 1, words = "") => {
    const exists = index + by in commits;
    const made = button(by < 0 ? "earlier" : "later", () => exists && choose(index + by), words);
    made.ariaDisabled = `${!exists}`;
    return made;
  };
  const facts = element("p", "facts", element("code", "", id.slice(0, 12)), element("span", "dim", day), commitBadges(sample));
  const moves = element("div", "moves", move(-1, "Earlier"), move(1, "Later"));
  return [
    element("div", "toolbar", facts, moves),
    element("h2", "", subject),
    ...remarks(sample, commits[index - 1]).map((text) => element("p", "dim", text)),
    sample?.causes && regionTable(index, timeline),
    sample?.causes?.length ? causeList(sample.causes) : lackOfCauses(index, timeline),
  ];
}

/**
 * @param {Sample | null} sample
 * @param {Commit | undefined} parent
 */
function remarks(sample, parent) {
  if (!sample) return ["Its budgets.toml does not have this image."];
  const { reason, against, compilers, hasOverflowed } = sample;
  return [
    reason && `It is not measured: ${reason}.`,
    hasOverflowed && "Its link failed for want of room, and was repeated to be measured.",
    compilers && `The compiler changed from ${compilers[0]} to ${compilers[1]}.`,
    against === null && "There is no earlier measured commit to compare it with.",
    against && against !== parent?.id && `Its change is counted from ${against.slice(0, 8)}.`,
  ].flatMap((text) => (text ? [text] : []));
}

/**
 * @param {number} index
 * @param {Timeline} timeline
 */
function regionTable(index, { regions }) {
  const rows = regions.map(({ name, used, delta, budget }) => {
    const [now, most] = [used[index], budget[index]];
    if (now === null) return null;
    return element(
      "tr",
      "",
      element("td", "", name),
      element("td", now > (most ?? Infinity) ? "number over" : "number", exact(now)),
      element("td", "number", deltaBadge(delta[index])),
      element("td", "number dim", most !== null && exact(most)),
    );
  });
  const hasBudget = regions.some(({ budget }) => budget[index] !== null);
  const titles = ["Used", "Change", hasBudget && "Budget"].map((it) => element("th", "number", it));
  const head = element("thead", "", element("tr", "", element("th", "", "Region"), titles));
  return element("table", "regions", head, element("tbody", "", rows));
}

/**
 * @param {number} index
 * @param {Timeline} timeline
 */
function lackOfCauses(index, { regions, samples }) {
  if (!samples[index]?.against) return null;
  const hasChanged = regions.some(({ delta }) => delta[index]);
  return element("p", "dim", hasChanged ? "Its causes are not known." : "No size changed.");
}
