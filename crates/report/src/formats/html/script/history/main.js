// Replaces the page's plain text with a chart for each region, and what the chosen commit changed.

import { followAddress, go } from "../address.js";
import { Choices, element, fill, labelled } from "../dom.js";
import { count } from "../format.js";
import { themeSwitch } from "../theme.js";
import { Chart } from "./chart.js";
import { commitPanel } from "./commit.js";
import { commitList, largestSteps } from "./lists.js";
/** @import { Commit, History, Timeline } from "./types.js" */

/**
 * @param {Timeline} timeline
 * @param {Commit[]} commits
 */
function timelinePage(timeline, commits) {
  const panel = labelled(element("aside", "commit card"), "The chosen commit");
  /** @type {string | null} */
  let page = null;
  /**
   * @param {number} commit
   * @param {"step" | "amend"} [how]
   */
  const choose = (commit, how) => go({ commit: commits[commit].id.slice(0, 12), page }, how);
  /** @param {number} commit */
  const reveal = (commit) => {
    choose(commit);
    panel.scrollIntoView({ block: "nearest" });
  };
  const charts = timeline.regions.map((series) => new Chart(series, timeline, commits, choose));
  const list = commitList(timeline, commits, reveal);
  const left = element("div", "charts", charts.map((chart) => chart.view));
  const lists = element("div", "lists", largestSteps(timeline, commits, reveal), list.view);
  const view = element("div", "timeline", left, panel, lists);

  /**
   * @param {URLSearchParams} address
   * @param {boolean} fitsSizes
   */
  function show(address, fitsSizes) {
    const id = address.get("commit");
    const named = id ? commits.findIndex((commit) => commit.id.startsWith(id)) : -1;
    const chosen = named >= 0 ? named : (timeline.steps[0] ?? commits.length - 1);
    page = address.get("page");
    for (const chart of charts) chart.show(chosen, fitsSizes);
    const focused = panel.contains(document.activeElement) && document.activeElement?.className;
    fill(panel, commitPanel(chosen, timeline, commits, choose));
    if (focused) panel.querySelector(/** @type {"button"} */ (`.${focused}`))?.focus();
    list.show(address);
    for (const row of lists.querySelectorAll("tr")) {
      row.classList.toggle("chosen", row.dataset.commit === `${chosen}`);
    }
  }
  return { view, show };
}

/** @param {History} history */
function showHistory({ commits, images }) {
  const [first, last] = [commits[0], commits[commits.length - 1]];
  const days = first.day === last.day ? `on ${last.day}` : `from ${first.day} to ${last.day}`;
  const title = element("h1", "", element("span", "dim", "size-check "), "history");
  const range = element("p", "dim range");
  const opening = images.find(({ regions }) => regions.length) ?? images[0];
  /** @type {[string, string][]} */
  const names = images.map(({ name }) => [name, name]);
  const picker = new Choices("Image", names, opening.name, (image) => go({ image }));
  /** @type {["budget" | "sizes", string][]} */
  const scales = [["budget", "Up to the budget"], ["sizes", "Sizes only"]];
  const scale = new Choices("Scale", scales, "budget", (value) => go({ scale: value }));
  const words = element("div", "words", title, range);
  const header = element("header", "verdict card", words, scale.view, themeSwitch());
  const stage = element("div");
  fill(document.body, element("main", "history", header, images.length > 1 && picker.view, stage));

  /** @type {{ timeline: Timeline } & ReturnType<typeof timelinePage> | null} */
  let shown = null;
  followAddress((address) => {
    const name = picker.set(address.get("image"));
    const timeline = images.find((image) => image.name === name) ?? opening;
    if (shown?.timeline !== timeline) {
      shown = { timeline, ...timelinePage(timeline, commits) };
      fill(stage, shown.view);
      fill(range, element("b", "", name), `: ${count(commits.length, "commit")} ${days}`);
    }
    shown.show(address, scale.set(address.get("scale")) === "sizes");
  });
}

showHistory(JSON.parse(document.getElementById("data")?.textContent ?? ""));
