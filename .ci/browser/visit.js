// Opens a report for a test, and fails that test on any complaint or request of the page's.

import assert from "node:assert/strict";
import { after } from "node:test";
import { launch } from "./browser.js";
/** @import { BrowserContextOptions, Locator, Page } from "playwright-core" */

const browser = await launch();
after(() => browser.close());

/**
 * @param {string} address
 * @param {(page: Page) => Promise<void>} look
 * @param {BrowserContextOptions} [options]
 */
export async function visit(address, look, options) {
  const page = await browser.newPage({ offline: true, ...options });
  /** @type {string[]} */
  const events = [];
  page.on("console", (message) => events.push(message.text()));
  page.on("pageerror", (error) => events.push(`${error.stack}`));
  page.on("request", (request) => events.push(request.url()));
  try {
    await page.goto(address);
    await drawn(page, options);
    await look(page);
  } finally {
    await page.close();
    assert.deepEqual(events, [address]);
  }
}

/**
 * The treemap is drawn in the first frame that gives it a size.
 * @param {Page} page
 * @param {BrowserContextOptions} [options]
 */
export async function drawn(page, options) {
  if (options?.javaScriptEnabled === false) return;
  await page.waitForFunction(() => !document.querySelector(".treemap:empty"));
}

/**
 * @param {Page | Locator} within
 * @param {string} selector
 */
export const texts = (within, selector) => within.locator(selector).allTextContents();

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
  const options = page.locator(".treemap > [role=option]");
  const labels = await options.evaluateAll((all) => all.map((tile) => `${tile.ariaLabel}`));
  return labels.map((label) => {
    const [name, size, delta = ""] = label.split(", ");
    return { name, size: bytes(size), delta: bytes(delta) };
  });
}

/**
 * @param {Page} page
 * @param {string} name
 */
export const pick = (page, name) => page.getByRole("radio", { name, exact: true }).check();
