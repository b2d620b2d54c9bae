// Opens a report for a test in each browser, and fails that test on any complaint or request of
// the page's.

import assert from "node:assert/strict";
import { after } from "node:test";
import { BROWSER_NAMES, launch } from "./browser.js";
/** @import { ElementHandle, Page } from "puppeteer-core" */

const WINDOW = { width: 1280, height: 720 };

// A new tab costs more than most tests do, so each browser keeps one.
const tabs = await Promise.all(
  BROWSER_NAMES.map(async (name) => {
    const page = await (await launch(name)).newPage();
    /** @type {string[]} */
    const events = [];
    page.on("console", (message) => events.push(message.text()));
    page.on("pageerror", (error) => events.push(`${error}`));
    page.on("request", (request) => {
      // Firefox loads a font of its own for its controls.
      if (!request.url().startsWith("data:font/")) events.push(request.url().split("#")[0]);
    });
    await page.setOfflineMode(true);
    return { name, page, events };
  }),
);
after(() => Promise.all(tabs.map(({ page }) => page.browser().close())));

let visits = 0;

/**
 * @param {string} address
 * @param {(page: Page) => Promise<void>} look
 * @param {{ scheme?: "light" | "dark", hasScripts?: boolean }} [emulated] Firefox's driver cannot
 *   emulate these, so such a visit is Chromium's alone.
 */
export async function visit(address, look, emulated) {
  // With a query of its own, an address loads the page anew even where only its view differs.
  const url = new URL(address);
  url.search = `${++visits}`;
  for (const { name, page, events } of tabs.filter((it) => !emulated || it.name === "chromium")) {
    events.length = 0;
    await page.setViewport(WINDOW);
    if (name === "chromium") {
      await page.setJavaScriptEnabled(emulated?.hasScripts ?? true);
      const scheme = { name: "prefers-color-scheme", value: emulated?.scheme ?? "light" };
      await page.emulateMediaFeatures([scheme]);
    }
    try {
      await page.goto(url.href);
      if (emulated?.hasScripts !== false) await drawn(page);
      await look(page);
      assert.deepEqual(
        events.filter((event) => event !== url.href.split("#")[0]),
        [],
      );
    } catch (cause) {
      throw new Error(`in ${name}; the page reported: ${events.join(", ")}`, { cause });
    }
  }
}

/**
 * The treemap is drawn in the first frame that gives it a size.
 * @param {Page} page
 */
export const drawn = (page) =>
  page.evaluate(async () => {
    await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
  });

/**
 * Presses the browser's Back or Forward.
 * @param {Page} page
 * @param {-1 | 1} steps
 */
export const travel = (page, steps) =>
  page.evaluate(
    (steps) =>
      new Promise((arrive) => {
        addEventListener("popstate", () => arrive(null), { once: true });
        history.go(steps);
      }),
    steps,
  );

/**
 * @param {Page} page
 * @param {string} selector
 */
export const texts = (page, selector) =>
  page.evaluate(
    (selector) => [...document.querySelectorAll(selector)].map((it) => `${it.textContent}`),
    selector,
  );

/**
 * The first element's text, as it is laid out.
 * @param {Page} page
 * @param {string} selector
 */
export const shownText = (page, selector) =>
  page.evaluate((selector) => {
    const found = document.querySelector(selector);
    if (!(found instanceof HTMLElement)) throw new Error(`there is no ${selector}`);
    return found.innerText;
  }, selector);

/**
 * @param {Page} page
 * @param {string} selector
 */
export const boxOf = (page, selector) =>
  page.evaluate((selector) => {
    const found = document.querySelector(selector);
    if (!found) throw new Error(`there is no ${selector}`);
    const { left, right, top, bottom, width } = found.getBoundingClientRect();
    return { left, right, top, bottom, width };
  }, selector);

/**
 * The first element that has `text` in it.
 * @param {Page} page
 * @param {string} selector
 * @param {string} [text]
 * @returns {Promise<ElementHandle<Element>>}
 */
export const find = (page, selector, text = "") =>
  page.evaluateHandle(
    (selector, text) => {
      const all = [...document.querySelectorAll(selector)];
      const found = all.find((it) => it.textContent?.includes(text));
      if (!found) throw new Error(`there is no ${selector} with "${text}"`);
      return found;
    },
    selector,
    text,
  );

/**
 * With the mouse.
 * @param {Page} page
 * @param {string} selector
 * @param {string} [text]
 */
export async function click(page, selector, text) {
  const { x, y } = await pointAt(page, selector, text);
  await page.mouse.click(x, y);
}

/**
 * Brings an element into the window, and returns its middle.
 * @param {Page} page
 * @param {string} selector
 * @param {string} [text]
 */
export async function pointAt(page, selector, text) {
  return (await find(page, selector, text)).evaluate((target) => {
    target.scrollIntoView({ block: "nearest" });
    const { x, y, width, height } = target.getBoundingClientRect();
    return { x: x + width / 2, y: y + height / 2 };
  });
}

/**
 * @param {Page} page
 * @param {string} name Of a radio button.
 */
export const pick = (page, name) => click(page, `[type=radio][aria-label="${name}"]`);

/**
 * Replaces the search, as pasting does.
 * @param {Page} page
 * @param {string} query
 * @param {string} [box]
 */
export const search = (page, query, box = "#search") =>
  page.evaluate(
    (query, box) => {
      const input = /** @type {HTMLInputElement} */ (document.querySelector(box));
      input.focus();
      input.value = query;
      input.dispatchEvent(new Event("input"));
    },
    query,
    box,
  );

/** @param {Page} page */
export const trail = (page) => texts(page, ".trail > *");

/** @param {Page} page */
export const listed = (page) => texts(page, ".symbols td.name button");

/**
 * The number in `+1,000 B`; 0 for no text.
 * @param {string} text
 */
export const bytes = (text) =>
  Number(text.match(/[+-]?[\d,]+(?= B)/)?.[0].replaceAll(",", "") ?? 0);

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/**
 * The outer tiles of the treemap, as a screen reader hears of them.
 * @param {Page} page
 */
export async function tiles(page) {
  const labels = await page.evaluate(() =>
    [...document.querySelectorAll(".treemap > [role=option]")].map((tile) => `${tile.ariaLabel}`),
  );
  return labels.map((label) => {
    const [, name, size, delta = ""] = label.match(/^(.*?), ([\d,]+ B)(?:, (\S+ B))?$/) ?? [];
    return { name, size: bytes(size), delta: bytes(delta) };
  });
}

/**
 * The rows on all pages of the table.
 * @param {Page} page
 */
export async function tableRows(page) {
  const cells = await page.evaluate(() => {
    const next = /** @type {HTMLElement} */ (document.querySelector(".pager > button:last-child"));
    const rows = [];
    for (let isLast = false; !isLast; next.click()) {
      for (const row of document.querySelectorAll(".symbols tbody tr")) {
        const selectors = ["td.name button", ".bytes", ".delta"];
        rows.push(selectors.map((it) => row.querySelector(it)?.textContent ?? ""));
      }
      isLast = next.ariaDisabled === "true";
    }
    return rows;
  });
  return cells.map(([name, size, delta]) => ({ name, size: bytes(size), delta: bytes(delta) }));
}
