// One region's use over the commits, with its budget. It is a few paths, however many commits there are.

import { element, fill, labelled } from "../dom.js";
import { deltaBadge, exact, grouped, signed } from "../format.js";
/** @import { Commit, Series, Timeline } from "./types.js" */

const HEIGHT = 236;
const MARGIN = { left: 72, right: 14, top: 22, bottom: 72 };
/** The strip below the plot, which has a bar for each commit's change. */
const STRIP = { middle: HEIGHT - 44, reach: 17 };
/** Where commits lie closer than this, a click picks the largest step near it. */
const SNAP = 5;

/**
 * @param {string} tag
 * @param {string} classes
 * @param {Record<string, string | number>} attributes
 * @param {string} [text]
 */
function shape(tag, classes, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries({ class: classes, ...attributes })) {
    made.setAttribute(name, `${value}`);
  }
  made.textContent = text;
  return made;
}

/** @param {(number | null)[]} values */
const known = (values) => values.filter((value) => value !== null);

/** @param {number[]} values */
const span = (values) => [
  values.reduce((a, b) => Math.min(a, b)),
  values.reduce((a, b) => Math.max(a, b)),
];

/**
 * Round values from `low` to `high`.
 * @param {number} low
 * @param {number} high
 */
function ticks(low, high) {
  const least = Math.max((high - low) / 4, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((it) => it * power >= least) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, at) => (first + at) * step);
}

export class Chart {
  #series;
  #timeline;
  #commits;
  #plot = element("div", "plot");
  #tip = element("div", "commit-tip card");
  #cursor = shape("g", "cursor", {});
  #selected = 0;
  #fitsSizes = false;
  #width = 0;
  /** @type {(bytes: number) => number} */
  #y = () => 0;

  /**
   * @param {Series} series
   * @param {Timeline} timeline
   * @param {Commit[]} commits
   * @param {(commit: number, how: "step" | "amend") => void} choose
   */
  constructor(series, timeline, commits, choose) {
    this.#series = series;
    this.#timeline = timeline;
    this.#commits = commits;
    const plot = labelled(this.#plot, `${series.name} by commit`, "slider");
    Object.assign(plot, { tabIndex: 0, ariaValueMin: "1", ariaValueMax: `${commits.length}` });
    plot.addEventListener("click", (event) => choose(this.#commitAt(event), "step"));
    plot.addEventListener("pointermove", (event) => this.#showTip(event));
    plot.addEventListener("pointerleave", () => (this.#tip.hidden = true));
    plot.addEventListener("keydown", (event) => {
      const commit = this.#commitForKey(event);
      if (commit === undefined) return;
      event.preventDefault();
      choose(commit, "amend");
    });
    this.#tip.hidden = true;
    new ResizeObserver(() => plot.clientWidth !== this.#width && this.#draw()).observe(plot);

    const [answer, method] = series.forecast ?? [];
    const forecast = answer && element("p", "forecast", element("b", "", answer), " ", method);
    this.view = element("section", "chart card", this.#heading(), plot, forecast);
  }

  /**
   * @param {number} commit
   * @param {boolean} fitsSizes Whether the scale may leave the budget out.
   */
  show(commit, fitsSizes) {
    const needsDrawing = fitsSizes !== this.#fitsSizes;
    [this.#selected, this.#fitsSizes] = [commit, fitsSizes];
    this.#plot.ariaValueNow = `${commit + 1}`;
    this.#plot.ariaValueText = `${this.#commits[commit].subject}: ${this.#figures(commit)}`;
    if (needsDrawing) this.#draw();
    else this.#drawCursor();
  }

  #heading() {
    const { name, used, budget, length, change } = this.#series;
    const last = used.findLastIndex((it) => it !== null);
    const [now, limit] = [used[last] ?? 0, budget[last] ?? length[last]];
    const room = limit !== null && (now > limit ? `over by ${exact(now - limit)}` : `${exact(limit - now)} left`);
    const of = budget[last] === null ? "its length" : "its budget";
    return element(
      "header",
      "",
      element("h2", "", name),
      element("b", "now", exact(now)),
      deltaBadge(change),
      limit !== null && element("span", now > limit ? "over" : "dim", `${room}; ${of} is ${exact(limit)}`),
    );
  }

  /** @param {number} commit */
  #figures(commit) {
    const [used, delta] = [this.#series.used[commit], this.#series.delta[commit]];
    return used === null ? "not measured" : exact(used) + (delta ? `, ${signed(delta)}` : "");
  }

  get #pitch() {
    return (this.#width - MARGIN.left - MARGIN.right) / this.#commits.length;
  }

  /** @param {number} commit It takes the room from here to the next one. */
  #x(commit) {
    return Math.round((MARGIN.left + commit * this.#pitch) * 100) / 100;
  }

  /** @param {MouseEvent} event */
  #commitAt({ clientX }) {
    const left = clientX - this.#plot.getBoundingClientRect().left - MARGIN.left;
    const last = this.#commits.length - 1;
    const at = (x = 0) => Math.min(Math.max(Math.floor(x / this.#pitch), 0), last);
    let best = at(left);
    if (this.#pitch >= SNAP) return best;
    const size = (commit = 0) => Math.abs(this.#series.delta[commit] ?? 0);
    for (let near = at(left - SNAP); near <= at(left + SNAP); near++) {
      if (size(near) > size(best)) best = near;
    }
    return best;
  }

  /** @param {KeyboardEvent} event */
  #commitForKey({ key, altKey, metaKey }) {
    const [now, last] = [this.#selected, this.#commits.length - 1];
    const changed = this.#series.delta.flatMap((delta, commit) => (delta ? [commit] : []));
    /** @type {Record<string, number>} */
    const targets = {
      ArrowLeft: Math.max(now - 1, 0),
      ArrowRight: Math.min(now + 1, last),
      PageUp: changed.findLast((commit) => commit < now) ?? now,
      PageDown: changed.find((commit) => commit > now) ?? now,
      Home: 0,
      End: last,
    };
    return altKey || metaKey ? undefined : targets[key];
  }

  /** @param {PointerEvent} event */
  #showTip(event) {
    const commit = this.#commitAt(event);
    const { id, subject } = this.#commits[commit];
    const title = element("p", "", element("code", "dim", id.slice(0, 8)), " ", subject);
    fill(this.#tip, title, element("b", "", this.#figures(commit)));
    this.#tip.hidden = event.pointerType === "touch";
    const x = this.#x(commit + 0.5);
    const left = x > this.#width / 2 ? x - this.#tip.offsetWidth - 12 : x + 12;
    this.#tip.style.left = `${Math.max(left, 0)}px`;
  }

  #draw() {
    this.#width = this.#plot.clientWidth;
    if (!this.#width) return;
    const { used, budget, length } = this.#series;
    const [least, most] = span(known(used));
    // A length that is far off would only flatten the line.
    const limits = budget.map((it, at) => it ?? ((length[at] ?? Infinity) < most * 1.25 ? length[at] : null));
    const [low, high] = span([least, most, ...(this.#fitsSizes ? [] : new Set(known(limits)))]);
    const padding = Math.max((high - low) * 0.08, 2);
    const [bottom, top] = [Math.max(low - padding, 0), high + padding];
    const floor = HEIGHT - MARGIN.bottom;
    this.#y = (bytes) => Math.round(floor - ((bytes - bottom) / (top - bottom)) * (floor - MARGIN.top));

    const shown = limits.map((it) => (it !== null && it >= bottom && it <= top ? it : null));
    const last = shown.findLastIndex((it) => it !== null);
    const label = `${budget[last] === null ? "length" : "budget"} ${exact(shown[last] ?? 0)}`;
    const svg = shape("svg", "", { width: this.#width, height: HEIGHT, "aria-hidden": "true" });
    svg.append(
      ...this.#axes(bottom, top),
      shape("path", "area", { d: this.#steps(used, floor) }),
      ...this.#marks(),
      shape("path", "limit", { d: this.#steps(shown) }),
      shape("path", "use", { d: this.#steps(used) }),
      shape("path", "use excess", { d: this.#steps(used.map((it, at) => ((it ?? 0) > (limits[at] ?? Infinity) ? it : null))) }),
      ...this.#bars(),
      this.#cursor,
    );
    if (last >= 0) {
      svg.append(shape("text", "limit-label", { x: this.#x(last + 1), y: this.#y(shown[last] ?? 0) - 5 }, label));
    }
    fill(this.#plot, svg, this.#tip);
    this.#drawCursor();
  }

  /**
   * A line of steps, which breaks where a value is unknown. With `floor`, the area below it.
   * @param {(number | null)[]} values
   * @param {number} [floor]
   */
  #steps(values, floor) {
    const parts = values.map((value, at) => {
      if (value === null) return "";
      const [starts, ends] = [(values[at - 1] ?? null) === null, (values[at + 1] ?? null) === null];
      const start = starts ? `M${this.#x(at)} ${floor ?? this.#y(value)}` : "";
      return `${start}V${this.#y(value)}H${this.#x(at + 1)}${ends && floor ? `V${floor}Z` : ""}`;
    });
    return parts.join("");
  }

  /**
   * @param {number} bottom
   * @param {number} top
   */
  #axes(bottom, top) {
    const right = this.#width - MARGIN.right;
    const rows = ticks(bottom, top).flatMap((bytes) => [
      shape("path", "rule", { d: `M${MARGIN.left} ${this.#y(bytes) + 0.5}H${right}` }),
      shape("text", "tick end", { x: MARGIN.left - 8, y: this.#y(bytes) + 4 }, grouped(bytes)),
    ]);
    const every = Math.ceil(130 / this.#pitch);
    const days = this.#commits.flatMap(({ day }, at) => {
      const isNew = at % every === 0 && day !== this.#commits[at - every]?.day;
      const fits = this.#x(at) + 70 < right;
      return isNew && fits ? [shape("text", "tick", { x: this.#x(at), y: HEIGHT - 8 }, day)] : [];
    });
    return [...rows, ...days];
  }

  /** The commits that were not measured, and those at which the compiler changed. */
  #marks() {
    const { samples } = this.#timeline;
    const [height, width] = [HEIGHT - MARGIN.bottom - MARGIN.top, Math.max(this.#pitch, 1.5)];
    const gaps = samples.map((it, at) =>
      it?.status === "unchecked" ? `M${this.#x(at)} ${MARGIN.top}h${width}v${height}h${-width}Z` : "",
    );
    const marks = [shape("path", "gaps", { d: gaps.join("") })];
    let labelled = -Infinity;
    for (const x of samples.flatMap((it, at) => (it?.compilers ? [this.#x(at)] : []))) {
      marks.push(shape("path", "compiler", { d: `M${x} 4V${HEIGHT - MARGIN.bottom}` }));
      if (x < labelled + 90) continue;
      const [classes, beside] = x > this.#width - 100 ? ["tick end", -5] : ["tick", 5];
      marks.push(shape("text", classes, { x: (labelled = x) + beside, y: 13 }, "new compiler"));
    }
    return marks;
  }

  #bars() {
    const { delta } = this.#series;
    const [, largest] = span([1, ...known(delta).map(Math.abs)]);
    const width = Math.min(Math.max(this.#pitch * 0.7, 1.5), 14);
    const bars = (sign = 1) =>
      delta.map((change, at) => {
        if (!change || Math.sign(change) !== sign) return "";
        const height = Math.max((Math.abs(change) / largest) * STRIP.reach, 1.5) * -sign;
        return `M${this.#x(at + 0.5) - width / 2} ${STRIP.middle}v${height}h${width}v${-height}Z`;
      });
    return [
      shape("path", "rule", { d: `M${MARGIN.left} ${STRIP.middle}H${this.#width - MARGIN.right}` }),
      shape("text", "tick end", { x: MARGIN.left - 8, y: STRIP.middle + 4 }, "change"),
      shape("path", "grew", { d: bars(1).join("") }),
      shape("path", "shrank", { d: bars(-1).join("") }),
    ];
  }

  #drawCursor() {
    if (!this.#width) return;
    const [x, used] = [this.#x(this.#selected + 0.5), this.#series.used[this.#selected]];
    const line = shape("path", "", { d: `M${x} ${MARGIN.top}V${STRIP.middle + STRIP.reach}` });
    fill(this.#cursor, line, used !== null && shape("circle", "", { cx: x, cy: this.#y(used), r: 4 }));
  }
}
