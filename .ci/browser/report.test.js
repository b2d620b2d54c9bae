// One image against a baseline: what the page shows, and how it answers the mouse and the keys.

import assert from "node:assert/strict";
import { test } from "node:test";
import { gate, project, regions } from "./grown.js";
import { boxOf, bytes, click, drawn, listed, pick, pointAt, search } from "./visit.js";
import { shownText, sum, texts, tiles, trail, visit } from "./visit.js";

test("the verdict and what failed come first", () =>
  visit(gate, async (page) => {
    const first = await shownText(page, "main > :first-child");
    assert.match(
      first,
      /size-check failed[^]*1 error · compared with old\.json[^]*over-budget: FLASH[^]*% of its limit/,
    );
    assert.equal(bytes(first), regions[0].used - 16384);
  }));

test("a finding shows its line with the fault marked", () =>
  visit(gate, async (page) => {
    const finding = await shownText(page, ".finding.error");
    assert.match(
      finding,
      /^error\[over-budget\][^]*budgets\.toml:5:25[^]*\+1,200 B +ports[^]*help:/,
    );
    assert.deepEqual(await texts(page, ".excerpt mark"), ['"16K"']);
  }));

test("the memory map is drawn to scale", () =>
  visit(gate, async (page) => {
    const parts = [".bar", ".budget", ".paint-free", ".paint-load-image"];
    const [bar, line, free, load] = await Promise.all(
      parts.map((it) => boxOf(page, `[aria-label=FLASH] .scale ${it}`)),
    );
    const at = (/** @type {number} */ offset) => bar.left + (bar.width * offset) / 131072;
    assert.ok(Math.abs(line.left + 1 - at(16384)) < 1);
    assert.ok(Math.abs(free.left - at(regions[0].used)) < 1);
    assert.ok(Math.abs(load.left - at(regions[0].used - 400)) < 1);
  }));

test("tiles and rows add up to the JSON report's figures, however they are grouped", () =>
  visit(gate, async (page) => {
    for (const { name, used, delta } of regions) {
      await pick(page, name);
      for (const grouping of ["Library", "Section", "File"]) {
        await pick(page, grouping);
        const outer = await tiles(page);
        assert.equal(sum(outer.map(({ size }) => size)), used);
        assert.equal(sum(outer.map(({ delta }) => delta)), delta);
        assert.equal(sum((await texts(page, ".symbols .bytes")).map(bytes)), used);
        assert.equal(sum((await texts(page, ".symbols .delta")).map(bytes)), delta);
        assert.equal(bytes(await shownText(page, ".sum")), used);
      }
    }
  }));

test("growth has a colour and a mark, and the legend explains both", () =>
  visit(gate, async (page) => {
    const expected = {
      new: "+ ports",
      grew: "▲ windows",
      same: "leases",
      "shrank-much": "▼▼ font",
    };
    for (const [growth, label] of Object.entries(expected)) {
      assert.ok((await texts(page, `.solid.paint-${growth} b`)).includes(label), label);
      const [mark] = await texts(page, `.legend .paint-${growth}`);
      assert.equal(mark, label.replace(/ ?\w+/, ""));
    }
    await pick(page, "Changes only");
    assert.deepEqual(await texts(page, ".solid.paint-gone b"), ["× logo"]);
    assert.equal(bytes(await shownText(page, ".readout")), regions[0].used);
    assert.deepEqual(await listed(page), ["ports", "font", "logo", "windows"]);
  }));

test("a click zooms in, the table follows, and the trail leads back", () =>
  visit(gate, async (page) => {
    const { x, y } = await pointAt(page, ".solid", "windows");
    await page.mouse.move(x, y);
    assert.match(
      await shownText(page, ".readout"),
      /8,400 B\s+\+400 B\s+\.rodata · src\/net\/tcp\.c/,
    );
    await click(page, ".solid", "windows");
    assert.deepEqual(await trail(page), ["FLASH", "src/", "net/", "tcp.c"]);
    assert.deepEqual(await listed(page), ["ports", "windows"]);
    await click(page, ".solid", "windows");
    assert.deepEqual(await listed(page), ["windows"]);
    await click(page, ".trail button", "src/");
    assert.deepEqual(await trail(page), ["FLASH", "src/"]);
  }));

test("a section of the map opens in the treemap", () =>
  visit(gate, async (page) => {
    await click(page, ".chip", ".bss");
    assert.deepEqual(await trail(page), ["RAM", ".bss"]);
    assert.deepEqual(await listed(page), ["buffer"]);
  }));

test("the arrows, Enter and Escape work the treemap", () =>
  visit(gate, async (page) => {
    const press = async (/** @type {import("puppeteer-core").KeyInput} */ key) => {
      await page.keyboard.press(key);
      return shownText(page, ".readout .name");
    };
    await press("/");
    await press("Tab");
    assert.equal(await press("Enter"), "net/");
    assert.equal(await press("ArrowLeft"), "net/");
    assert.equal(await press("ArrowRight"), "ui.c");
    const outline = await page.$eval("[aria-selected]", (it) => getComputedStyle(it).outlineWidth);
    assert.equal(outline, "3px");
    assert.equal(await press("Enter"), "font");
    assert.equal(await press("Escape"), "ui.c");
    const names = (await tiles(page)).map(({ name }) => name);
    for (const name of [...names.slice(2), names[0]]) assert.equal(await press("PageDown"), name);
    await press("Escape");
    await press("Escape");
    assert.deepEqual(await trail(page), ["FLASH"]);
  }));

test("Tab reaches every control, and each shows that it has the focus", () =>
  visit(gate, async (page) => {
    const count = await page.evaluate(() => {
      const stops = document.querySelectorAll("button, summary, [type=search], :checked, .treemap");
      const shown = [...stops].filter((stop) => stop.checkVisibility());
      for (const [index, stop] of shown.entries()) stop.setAttribute("data-stop", `${index}`);
      return shown.length;
    });
    for (let index = 0; index < count; index++) {
      await page.keyboard.press("Tab");
      const [stop, outline, markup] = await page.evaluate(() => {
        const it = document.activeElement ?? document.body;
        const outlined = (it.matches("[type=radio]") && it.parentElement) || it;
        return [
          it.getAttribute("data-stop"),
          getComputedStyle(outlined).outlineStyle,
          it.outerHTML,
        ];
      });
      assert.deepEqual([stop, outline], [`${index}`, "solid"], `${markup}`);
    }
  }));

test("a slash starts a search of names and places, which narrows both views", () =>
  visit(gate, async (page) => {
    await page.keyboard.type("/NET/ win");
    assert.deepEqual(await listed(page), ["windows"]);
    assert.deepEqual(await tiles(page), [{ name: "src/net/tcp.c", size: 8400, delta: 400 }]);
    await page.keyboard.type("x");
    assert.deepEqual(await texts(page, ".treemap, .sum b"), ["Nothing to draw", "0 rows, 0 B"]);
    await page.keyboard.press("Escape");
    assert.equal(bytes(await shownText(page, ".sum")), regions[0].used);
  }));

test("a slash keeps the search, its tiles and its first rows in the window", () =>
  visit(gate, async (page) => {
    for (const scroll of [0, 10_000]) {
      await page.evaluate((scroll) => scrollTo(0, scroll), scroll);
      await page.keyboard.type("/net/");
      await drawn(page);
      for (const part of ["#search", ".treemap", ".symbols tbody tr:nth-child(3)"]) {
        const { top, bottom } = await boxOf(page, part);
        assert.ok(top >= 0 && bottom <= 720, `${part} is from ${top} to ${bottom}`);
      }
      await page.keyboard.press("Escape");
      await page.keyboard.press("Tab");
    }
  }));

test("a search says which region it shows, and leads to the matches in the others", () =>
  visit(gate, async (page) => {
    await search(page, "font");
    assert.match(await shownText(page, ".scope"), /1 row in FLASH, 5,000 B\s+nothing in the other/);
    await search(page, "buf*r");
    assert.match(await shownText(page, ".scope"), /nothing in FLASH\s+1 row in RAM, 5,000 B/);
    await click(page, ".scope button");
    assert.deepEqual([await trail(page), await listed(page)], [["RAM"], ["buffer"]]);
  }));

test("what is gone is counted, stands among the largest changes, and has a filter", () =>
  visit(gate, async (page) => {
    assert.deepEqual((await listed(page)).slice(0, 3), ["ports", "font", "logo"]);
    assert.deepEqual((await texts(page, "[aria-label=Only] .tally")).slice(1), [
      "1",
      "1",
      "1",
      "1",
    ]);
    await pick(page, "Gone");
    assert.deepEqual(await listed(page), ["logo"]);
    assert.deepEqual(await texts(page, ".sum"), ["1 row, 0 B -700 B"]);
  }));

test("a file's row opens its symbols, and a symbol's row opens that symbol", () =>
  visit(gate, async (page) => {
    await pick(page, "Files");
    await click(page, ".symbols td.name button", "src/net/tcp.c");
    assert.deepEqual(await listed(page), ["ports", "windows"]);
    await click(page, ".symbols td.name button", "ports");
    assert.deepEqual(await tiles(page), [{ name: "src/net/tcp.c", size: 1200, delta: 1200 }]);
  }));

test("a heading sorts the table, and a second press turns it round", () =>
  visit(gate, async (page) => {
    const sortBy = async (/** @type {string} */ name) => {
      await click(page, "th button", name);
      return listed(page);
    };
    assert.deepEqual((await sortBy("Change")).slice(0, 4), ["windows", "logo", "font", "ports"]);
    assert.deepEqual((await sortBy("Size")).slice(0, 3), ["windows", "font", "leases"]);
    const rising = await sortBy("Symbol");
    assert.equal(rising.at(-1), "windows");
    assert.deepEqual(await sortBy("Symbol"), rising.toReversed());
    assert.deepEqual(await texts(page, "[aria-sort=descending]"), ["Symbol"]);
  }));

for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
  test(`a ${colorScheme} system gets a ${colorScheme} page, and the switch gives the other`, () =>
    visit(
      gate,
      async (page) => {
        const isDark = () =>
          page.evaluate(
            () => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)) < 128,
          );
        assert.equal(await isDark(), colorScheme === "dark");
        await click(page, ".theme");
        assert.equal(await isDark(), colorScheme !== "dark");
      },
      { scheme: colorScheme },
    ));
}

test("in a narrow window the treemap is drawn anew, and the page does not scroll sideways", () =>
  visit(gate, async (page) => {
    await page.setViewport({ width: 320, height: 640 });
    await drawn(page);
    const edges = await page.evaluate(() =>
      [...document.querySelectorAll(".tile")].map((it) => it.getBoundingClientRect().right),
    );
    assert.ok(Math.max(...edges) < 320);
    await click(page, ".addresses summary");
    assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= 320);
  }));

test("top starts with the grouping that was asked for", () =>
  visit(project.report(0, "top", "--by", "section"), async (page) => {
    assert.deepEqual(await texts(page, "h1"), ["size-check where the bytes went"]);
    assert.deepEqual((await tiles(page))[0], { name: ".rodata", size: 17600, delta: 0 });
  }));

for (const newer of [[], ["new.json"]]) {
  test(`diff starts with the changes, against ${newer[0] ?? "an ELF"}`, () =>
    visit(project.report(0, "diff", "old.json", ...newer), async (page) => {
      assert.deepEqual(await texts(page, "h1"), ["size-check what changed"]);
      assert.deepEqual(await listed(page), ["ports", "font", "logo", "windows"]);
    }));
}

for (const words of [["missing.elf"], ["--config", "missing.toml"], ["sections", "missing.elf"]]) {
  test(`a run that cannot check says why: ${words.join(" ")}`, () =>
    visit(project.report(2, ...words), async (page) => {
      assert.match(await shownText(page, "main"), /not checked[^]*cannot read `missing\./);
    }));
}

test("without scripts the page shows the terminal's report", () =>
  visit(
    gate,
    async (page) => {
      assert.equal(
        await texts(page, "pre").then(([text]) => text),
        project.check(1, "--baseline", "old.json"),
      );
    },
    { hasScripts: false },
  ));
