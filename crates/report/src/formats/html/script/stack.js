// The stack: a line for each root, which opens to its deepest path.

import { button, element } from "./dom.js";
import { prose } from "./findings.js";
import { count, deltaBadge, exact } from "./format.js";
import { meter } from "./verdict.js";
/** @import { Stack, StackFrame, StackRoot, StackStep } from "./types.js" */

/**
 * Where the page is about sizes, only the roots that need a look are listed at first.
 * @param {Stack} stack
 * @param {boolean} isSubject Whether the page is about the stack.
 */
export function stackSection({ main, roots, isNews, largest, grown, toState }, isSubject) {
  const mostRoots = isSubject ? 16 : 3;
  const isListed = roots.map(
    ({ standing, change }, index) =>
      index < mostRoots ||
      standing === "over" ||
      Boolean(typeof change === "string" || change?.bytes),
  );
  const lines = roots.map(rootLine);
  for (const [index, line] of lines.entries()) line.hidden = !isListed[index];
  if (isSubject && lines.length) lines[0].open = true;

  const unlisted = roots.filter((_, index) => !isListed[index]).flatMap(({ names }) => names);
  const showAll = () => {
    const first = lines.find((line) => line.hidden);
    for (const line of lines) line.hidden = false;
    rest.remove();
    first?.querySelector("summary")?.focus();
  };
  const rest = button("link rest", showAll, `Show ${count(unlisted.length, "more root")}`);
  const lists = [
    isNews && grown.length > 0 && frameList("Frames that grew", grown),
    isSubject && largest.length > 0 && frameList("Largest frames", largest),
  ];
  const advice = "For a bound, put your own figures into these lines of budgets.toml:";
  return element(
    "section",
    "stack",
    element("h3", "", "Stack"),
    element("div", "card", rootLine(main), lines, unlisted.length > 0 && rest),
    isSubject &&
      toState.length > 0 && [
        element("p", "", advice),
        element("pre", "card plain to-state", toState.join("\n")),
      ],
    lists,
  );
}

/** @param {StackRoot} root */
function rootLine(root) {
  const { names, kind, depth, limit, share, standing, status, change } = root;
  const isUnsure = status === "unbounded" && standing !== "over";
  const summary = element(
    "summary",
    "",
    element("b", "name", names[0]),
    element("span", "dim", kind),
    element(
      "span",
      "figures",
      typeof change === "string" ? element("span", "tag", change) : deltaBadge(change),
      element("b", `depth ${standing}`, depth),
      limit && element("span", "dim", `of ${limit}`),
    ),
    share === null ? element("span") : meter(share, isUnsure ? "near" : standing),
    element("span", status === "unbounded" ? "badge warning" : "tag", status),
  );
  const alike = names.length > 1 && element("p", "dim", `Alike: ${names.slice(1).join(", ")}`);
  return element(
    "details",
    "root",
    summary,
    root.steps.length > 0 && pathTable(root.steps),
    alike,
    root.asides.map((words) => element("p", "dim", prose(words))),
    root.obstacles.map((words) => element("p", "", element("b", "", "No bound: "), prose(words))),
    root.assumptions.map((words) => element("p", "dim", "Assumed: ", prose(words))),
  );
}

/**
 * Each frame is drawn where it lies in the stack.
 * @param {StackStep[]} steps
 */
function pathTable(steps) {
  const whole = steps.reduce((sum, { bytes }) => sum + bytes, 0) || 1;
  let reached = 0;
  const rows = steps.map(({ name, bytes, remarks, at }) => {
    const bar = element("span", "paint-stack-or-heap");
    bar.style.marginLeft = `${(reached / whole) * 100}%`;
    bar.style.width = `${(bytes / whole) * 100}%`;
    reached += bytes;
    return element(
      "tr",
      "",
      element("td", "number bytes", exact(bytes)),
      element("td", "number dim", exact(reached)),
      element("td", "lies", bar),
      element("td", "callee", element("code", "", name), remarks && element("span", "tag", remarks)),
      element("td", "dim at", at),
    );
  });
  return stackTable(["Frame", "Depth"], ["", "Function", "At"], rows);
}

/**
 * @param {string} title
 * @param {StackFrame[]} frames
 */
function frameList(title, frames) {
  const isCompared = frames.some(({ delta }) => delta);
  const rows = frames.map(({ name, size, delta, at }) =>
    element(
      "tr",
      "",
      isCompared && element("td", "number", deltaBadge(delta)),
      element("td", "number bytes", size),
      element("td", "callee", element("code", "", name)),
      element("td", "dim at", at),
    ),
  );
  const numbers = isCompared ? ["Change", "Frame"] : ["Frame"];
  return element("div", "card frames", stackTable(numbers, [title, "At"], rows));
}

/**
 * @param {string[]} numbers The titles of the columns of figures.
 * @param {string[]} words Those of the columns behind them.
 * @param {HTMLElement[]} rows
 */
function stackTable(numbers, words, rows) {
  const titles = element(
    "tr",
    "",
    numbers.map((title) => element("th", "number", title)),
    words.map((title) => element("th", "", title)),
  );
  const table = element("table", "", element("thead", "", titles), element("tbody", "", rows));
  return element("div", "scrolls", table);
}
