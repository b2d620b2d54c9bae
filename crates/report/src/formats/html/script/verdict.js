// The top of the page: the verdict, and the region that is nearest to its limit.

import { button, element } from "./dom.js";
import { percent } from "./format.js";
/** @import { Data, Firmware, Standing, Summary, Tightest } from "./types.js" */

const STATUS_MARKS = { passed: "✓", failed: "✕", unchecked: "?" };

/**
 * @param {Data} data
 * @param {(index: number) => void} choose
 */
export function verdictBanner({ summary, images }, choose) {
  const { status, tally, baseline, gone, tightest } = summary;
  const isJudged = summary.view === "gate" || status === "unchecked";
  const facts = [
    tally,
    baseline && `compared with ${baseline}`,
    gone.length > 0 && `gone since the baseline: ${gone.join(", ")}`,
  ];
  const title = element("h1", "", element("span", "dim", "size-check "), summary.title);
  return element(
    "header",
    `card verdict ${isJudged ? status : ""}`,
    isJudged && element("span", "emblem", STATUS_MARKS[status]),
    element("div", "words", title, element("p", "dim", facts.filter(Boolean).join(" · "))),
    tightest && tightestPanel(tightest, images, choose),
    themeSwitch(),
  );
}

/**
 * Only the gate passes or fails an image.
 * @param {Firmware} image
 * @param {Summary} summary
 */
export function statusBadge({ status, verdict }, { view }) {
  if (view !== "gate" && status !== "unchecked") return null;
  return element("span", `badge ${status}`, `${STATUS_MARKS[status]} ${verdict}`);
}

/**
 * @param {number} share In hundredths of a percent.
 * @param {Standing} standing
 */
export function meter(share, standing) {
  const level = element("span");
  level.style.width = `${Math.min(share / 100, 100)}%`;
  return element("span", `meter ${standing}`, level);
}

/**
 * @param {Tightest} tightest
 * @param {Firmware[]} images
 * @param {(index: number) => void} choose
 */
function tightestPanel({ image, region, share, margin, standing }, images, choose) {
  const owner = images.length > 1 && [
    " of ",
    button("link", () => choose(image), images[image].name),
  ];
  return element(
    "div",
    "tightest",
    element("p", "", element("span", "dim", "Tightest: "), element("b", "", region), owner),
    meter(share, standing),
    element("p", standing, element("b", "", percent(share)), ` of its limit, ${margin}`),
  );
}

function themeSwitch() {
  const root = document.documentElement;
  const flip = () => {
    const isSystemDark = matchMedia("(prefers-color-scheme: dark)").matches;
    const isDark = root.style.colorScheme ? root.style.colorScheme === "dark" : isSystemDark;
    root.style.colorScheme = isDark ? "light" : "dark";
  };
  const control = button("theme", flip);
  control.title = control.ariaLabel = "Switch between light and dark";
  return control;
}
