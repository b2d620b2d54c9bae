// The list of images, from which the reader picks one.

import { goToImage } from "./address.js";
import { element, labelled, radio, searchBox } from "./dom.js";
import { prose } from "./findings.js";
import { count, deltaBadge, percent } from "./format.js";
import { wordsOf } from "./search.js";
import { meter, statusBadge } from "./verdict.js";
/** @import { Data, Firmware, Region, Shared } from "./types.js" */

const MOST_WITHOUT_FILTER = 8;

/** @param {Data} data */
export function overview({ images, summary }) {
  const inputs = images.map((image) =>
    labelled(
      radio("image", false, () => goToImage(image.name)),
      `${image.name}, ${image.verdict}`,
    ),
  );
  const lines = images.map((image, index) =>
    element(
      "label",
      "entry",
      inputs[index],
      statusBadge(image, summary),
      element("b", "name", image.name, tags(image)),
      element("span", "gauges", image.regions.filter(isTelling).map(gauge)),
    ),
  );
  const filter = searchBox("Filter images", (query) => {
    const words = wordsOf(query);
    for (const [index, { name, verdict }] of images.entries()) {
      const text = `${name} ${verdict}`.toLowerCase();
      lines[index].hidden = !words.every((word) => text.includes(word));
    }
  });
  const list = labelled(element("div", "card entries", lines), "Images", "radiogroup");
  const title = element("h3", "", "Images");
  const heading = element("div", "toolbar", title, images.length > MOST_WITHOUT_FILTER && filter);
  return {
    view: element("section", "overview", heading, list, sharedList(summary.shared)),
    /** @param {number} index */
    mark(index) {
      inputs[index].checked = true;
      const { offsetTop, offsetHeight } = lines[index];
      const lowest = offsetTop + offsetHeight - list.clientHeight;
      list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), offsetTop);
    },
  };
}

/** @param {Shared[]} shared */
function sharedList(shared) {
  const lines = shared.map(({ label, level, text, images }) =>
    element(
      "li",
      level ?? "",
      element("b", "", label),
      element("span", "dim", ` ${images}: `),
      prose(text),
    ),
  );
  return lines.length > 0 && labelled(element("ul", "card shared", lines), "Shared by images");
}

/** @param {Firmware} image */
function tags({ change, findings }) {
  const tallies = ["error", "warning"].map((wanted) => {
    const { length } = findings.filter(({ level }) => level === wanted);
    return length > 0 && element("span", `tag ${wanted}`, count(length, wanted));
  });
  return [change && element("span", "tag", change), ...tallies];
}

/** @param {Region} region */
const isTelling = ({ used, delta }) => used?.bytes || delta?.bytes;

/** @param {Region} region */
function gauge({ name, used, share, standing, faults, delta }) {
  const tone = faults.length ? "over" : standing;
  return element(
    "span",
    "gauge",
    element("span", "dim name", name),
    share !== null && meter(share, tone),
    element("span", tone, share === null ? used?.rounded : percent(share)),
    deltaBadge(delta),
  );
}
