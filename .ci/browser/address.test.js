// The view lives in the address.

import assert from "node:assert/strict";
import { test } from "node:test";
import { gate } from "./grown.js";
import { click, drawn, listed, pick, texts, tiles, trail, travel, visit } from "./visit.js";
/** @import { Page } from "puppeteer-core" */

/** @param {Page} page */
const viewOf = async (page) => ({
  trail: await trail(page),
  tiles: await tiles(page),
  rows: await listed(page),
  sorted: await texts(page, "[aria-sort]"),
  inputs: await page.evaluate(() =>
    [...document.querySelectorAll("input")].map((it) =>
      it.type === "radio" ? it.checked : it.value,
    ),
  ),
});

test("Back and Forward retrace each step, and a search is one step", () =>
  visit(gate, async (page) => {
    const steps = [
      () => pick(page, "Section"),
      () => click(page, ".solid", "windows"),
      () => pick(page, "Changes only"),
      () => page.keyboard.type("/net/"),
      () => pick(page, "Files"),
      () => pick(page, "RAM"),
    ];
    const views = [await viewOf(page)];
    for (const step of steps) {
      await step();
      await drawn(page);
      views.push(await viewOf(page));
      assert.notDeepEqual(views.at(-1), views.at(-2));
    }
    for (const view of views.toReversed().slice(1)) {
      await travel(page, -1);
      await drawn(page);
      assert.deepEqual(await viewOf(page), view);
    }
    await travel(page, 1);
    assert.deepEqual(await viewOf(page), views[1]);
  }));

test("a reload keeps the view", () =>
  visit(gate, async (page) => {
    await page.keyboard.type("/src/ o");
    await click(page, ".solid", "windows");
    await click(page, "th button", "Symbol");
    await pick(page, "Grew");
    const view = await viewOf(page);
    assert.deepEqual([view.trail.at(-1), view.rows], ["tcp.c", ["windows"]]);
    await page.reload();
    await drawn(page);
    assert.deepEqual(await viewOf(page), view);
  }));

test("a shared address opens on its view, in sight", () =>
  visit(`${gate}#show=changes&zoom=src/ui.c`, async (page) => {
    assert.deepEqual(await trail(page), ["FLASH", "src/", "ui.c"]);
    assert.deepEqual(await listed(page), ["font", "logo"]);
    assert.ok((await page.evaluate(() => scrollY)) > 300);
  }));

test("an address from another report shows as much as still exists", () =>
  visit(
    `${gate}#image=x&region=x&by=x&list=x&only=x&sort=x&page=9e9&zoom=src/x.c`,
    async (page) => {
      assert.deepEqual(await trail(page), ["FLASH", "src/"]);
      assert.equal((await listed(page))[0], "ports");
    },
  ));
