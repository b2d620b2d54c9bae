// The top of the page: the verdict, and what failed or else is nearest to its limit.

import { goToImage } from "./address.js";
import { button, element } from "./dom.js";
import { prose } from "./findings.js";
import { percent } from "./format.js";
import { themeSwitch } from "./theme.js";
/** @import { Data, Firmware, Lead, Standing, Summary } from "./types.js" */

const STATUS_MARKS = { passed: "✓", failed: "✕", unchecked: "?" };

/** @param {Data} data */
export function verdictBanner({ summary, images }) {
  const { status, tally, baseline, gone, lead } = summary;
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
    lead && (lead.fault || summary.view !== "stack") && leadPanel(lead, images),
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
 * @param {Lead} lead
 * @param {Firmware[]} images
 */
function leadPanel({ image, fault, gauge }, images) {
  const name = image !== null && images.length > 1 && images[image].name;
  const owner = name ? [fault ? " in " : " of ", button("link", () => goToImage(name), name)] : [];
  const subject = fault
    ? [element("b", "over", fault.code ?? "Problem")]
    : [element("span", "dim", "Tightest: "), element("b", "", gauge?.region)];
  const share = gauge?.share ?? null;
  const figures =
    gauge && share !== null
      ? [
          meter(share, gauge.standing),
          element(
            "p",
            gauge.standing,
            element("b", "", percent(share)),
            fault ? " of its limit" : ` of its limit, ${gauge.margin}`,
          ),
        ]
      : [];
  const message = fault ? [": ", ...prose(fault.message)] : [];
  return element("div", "lead", element("p", "", subject, owner, message), figures);
}
