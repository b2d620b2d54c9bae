// The largest steps, and the list of all commits.

import { go } from "../address.js";
import { Choices, button, element, fill, searchBox } from "../dom.js";
import { count, deltaBadge, exact } from "../format.js";
import { commitBadges } from "./commit.js";
/** @import { Commit, Timeline } from "./types.js" */

const COMMITS_A_PAGE = 50;

/**
 * @param {number[]} indices
 * @param {Timeline} timeline
 * @param {Commit[]} commits
 * @param {(commit: number) => void} choose
 * @param {boolean} showsUse
 */
function commitTable(indices, { regions, samples }, commits, choose, showsUse) {
  const rows = indices.map((index) => {
    const { id, subject, day } = commits[index];
    const figures = regions.flatMap(({ used, delta }) => [
      showsUse && element("td", "number dim", used[index] !== null && exact(used[index])),
      element("td", "number", deltaBadge(delta[index])),
    ]);
    const cause = showsUse ? undefined : samples[index]?.causes?.[0]?.words.join("");
    const title = [button("link", () => choose(index), subject || id), ...commitBadges(samples[index])];
    const row = element(
      "tr",
      "",
      element("td", "unbroken", element("code", "dim", id.slice(0, 8))),
      element("td", "unbroken dim day", day),
      figures,
      element("td", "subject", title, cause && element("p", "dim", cause)),
    );
    row.dataset.commit = `${index}`;
    return row;
  });
  const titles = regions.map(({ name }) => {
    return Object.assign(element("th", "number", name), { colSpan: showsUse ? 2 : 1 });
  });
  const first = [element("th", "", "Commit"), element("th", "day", "Date")];
  const head = element("thead", "", element("tr", "", first, titles, element("th", "", "Subject")));
  return element("div", "scrolls", element("table", "commits", head, element("tbody", "", rows)));
}

/**
 * @param {Timeline} timeline
 * @param {Commit[]} commits
 * @param {(commit: number) => void} choose
 */
export function largestSteps(timeline, commits, choose) {
  if (!timeline.steps.length) return null;
  const table = commitTable(timeline.steps, timeline, commits, choose, false);
  return element("section", "steps", element("h3", "", "Largest steps"), element("div", "card", table));
}

/**
 * The newest first, a page at a time.
 * @param {Timeline} timeline
 * @param {Commit[]} commits
 * @param {(commit: number) => void} choose
 */
export function commitList(timeline, commits, choose) {
  const box = searchBox("Search commits and causes", (search) => go({ search }, "amend"));
  box.id = "search";
  /** @type {["all" | "changed", string][]} */
  const kinds = [["all", "All"], ["changed", "Changed"]];
  const only = new Choices("Show", kinds, "all", (value) => go({ only: value }));
  const [rows, sum] = [element("div"), element("span", "dim sum")];
  let [page, pages, shownFor] = [0, 1, ""];
  const turn = (by = 1) => page + by >= 0 && page + by < pages && go({ page: `${page + by + 1}` });
  const [newer, older] = [button("", () => turn(-1), "Newer"), button("", () => turn(1), "Older")];

  const texts = commits.map(({ id, subject }, index) => {
    const causes = timeline.samples[index]?.causes?.flatMap(({ words }) => words) ?? [];
    return [id, subject, ...causes].join(" ").toLowerCase();
  });
  const hasChanged = (index = 0) => timeline.regions.some(({ delta }) => delta[index]);

  /** @param {URLSearchParams} view */
  function show(view) {
    const [search, kind] = [view.get("search") ?? "", only.set(view.get("only"))];
    const wanted = JSON.stringify([search, kind, view.get("page")]);
    // Rows that stay as they are keep the focus.
    if (wanted === shownFor) return;
    shownFor = wanted;
    if (box.value !== search) box.value = search;
    const words = search.toLowerCase().split(/\s+/);
    const found = [...commits.keys()].reverse().filter((index) => {
      return (kind === "all" || hasChanged(index)) && words.every((it) => texts[index].includes(it));
    });
    pages = Math.max(Math.ceil(found.length / COMMITS_A_PAGE), 1);
    page = Math.min(Math.max(Math.trunc(Number(view.get("page"))) || 1, 1), pages) - 1;
    const shown = found.slice(page * COMMITS_A_PAGE, (page + 1) * COMMITS_A_PAGE);
    fill(rows, commitTable(shown, timeline, commits, choose, true));
    fill(sum, count(found.length, "commit"), pages > 1 && `, page ${page + 1} of ${pages}`);
    [newer.ariaDisabled, older.ariaDisabled] = [`${page === 0}`, `${page === pages - 1}`];
    newer.hidden = older.hidden = pages === 1;
  }

  const toolbar = element("div", "toolbar", element("h3", "", "Commits"), element("div", "toolbar", only.view, box));
  const card = element("div", "card", rows, element("div", "pager", sum, newer, older));
  return { view: element("section", "all-commits", toolbar, card), show };
}
