// One image against a baseline: what the page shows, and how it answers the mouse and the keys.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Project } from "./project.js";
import { bytes, pick, sum, texts, tiles, visit } from "./visit.js";
/** @import { Page } from "playwright-core" */

/** @param {Record<string, Record<string, number>>} files The sizes of each file's constants. */
function program(files) {
  const parts = Object.entries(files).flatMap(([file, constants]) => [
    `#line 1 "src/${file}"`,
    ...Object.entries(constants).map(([name, size]) => `const char ${name}[${size}] = {1};`),
  ]);
  return ["char buffer[5000], state[400] = {1};", "int main(void) { return 0; }", ...parts].join(
    "\n",
  );
}

const project = new Project();
const image = `[image.app]\nelf = "fw.elf"\nlinker-script = "link.ld"\nmap = "fw.map"\n`;
project.write("budgets.toml", image);
const steady = { "net/dhcp.c": { leases: 3000 } };
project.build(
  program({ ...steady, "net/tcp.c": { windows: 8000 }, "ui.c": { font: 6000, logo: 700 } }),
);
project.check(0, "--save-baseline", "old.json");
project.build(
  program({ ...steady, "net/tcp.c": { windows: 8400, ports: 1000 }, "ui.c": { font: 5000 } }),
);
project.check(0, "--save-baseline", "new.json");
project.write("budgets.toml", `${image}regions.FLASH = { max = "16K" }\n`);
const gate = project.report(1, "--baseline", "old.json");
/** @type {{ name: string, used: number, delta: number }[]} */
const regions = JSON.parse(project.check(1, "--baseline", "old.json", "--format", "json")).images[0]
  .regions;

/** @param {Page} page */
const trail = (page) => texts(page, ".trail > *");
/** @param {Page} page */
const listed = (page) => texts(page, ".symbols td.name");
/** @param {Page} page */
const described = (page) => page.locator(".readout .name").textContent();

test("the verdict and the tightest region come first", () =>
  visit(gate, async (page) => {
    const first = await page.locator("main > :first-child").innerText();
    assert.match(
      first,
      /size-check failed[^]*1 error · compared with old\.json[^]*Tightest: FLASH/,
    );
    assert.equal(bytes(first), regions[0].used - 16384);
  }));

test("a finding shows its line with the fault marked", () =>
  visit(gate, async (page) => {
    const finding = await page.locator(".finding.error").innerText();
    assert.match(
      finding,
      /^error\[over-budget\][^]*budgets\.toml:5:25[^]*\+1,000 B +ports[^]*help:/,
    );
    assert.deepEqual(await texts(page, ".excerpt mark"), ['"16K"']);
  }));

test("the memory map is drawn to scale", () =>
  visit(gate, async (page) => {
    const flash = page.getByRole("article", { name: "FLASH" }).locator(".scale");
    const parts = [".bar", ".budget", ".paint-free", ".paint-load-image"];
    const [bar, line, free, load] = await Promise.all(
      parts.map((it) => flash.locator(it).boundingBox()),
    );
    assert.ok(bar && line && free && load);
    const at = (/** @type {number} */ offset) => bar.x + (bar.width * offset) / 131072;
    assert.ok(Math.abs(line.x + 1 - at(16384)) < 1);
    assert.ok(Math.abs(free.x - at(regions[0].used)) < 1);
    assert.ok(Math.abs(load.x - at(regions[0].used - 400)) < 1);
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
        assert.equal(bytes(await page.locator(".sum").innerText()), used);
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
    assert.equal(bytes(await page.locator(".readout").innerText()), regions[0].used);
    assert.deepEqual(await listed(page), ["ports", "windows", "logo", "font"]);
  }));

test("a click zooms in, the table follows, and the trail leads back", () =>
  visit(gate, async (page) => {
    const windows = page.locator(".solid", { hasText: "windows" });
    await windows.hover();
    assert.match(
      await page.locator(".readout").innerText(),
      /8,400 B\s+\+400 B\s+\.rodata · src\/net\/tcp\.c/,
    );
    await windows.click();
    assert.deepEqual(await trail(page), ["FLASH", "src/", "net/", "tcp.c"]);
    assert.deepEqual(await listed(page), ["ports", "windows"]);
    await windows.click();
    assert.deepEqual(await listed(page), ["windows"]);
    await page.getByRole("button", { name: "src/" }).click();
    assert.deepEqual(await trail(page), ["FLASH", "src/"]);
  }));

test("a section of the map opens in the treemap", () =>
  visit(gate, async (page) => {
    await page.getByRole("button", { name: ".bss" }).click();
    assert.deepEqual(await trail(page), ["RAM", ".bss"]);
    assert.deepEqual(await listed(page), ["buffer"]);
  }));

test("the arrows, Enter and Escape work the treemap", () =>
  visit(gate, async (page) => {
    const press = async (/** @type {string} */ key) => {
      await page.keyboard.press(key);
      return described(page);
    };
    await press("/");
    await press("Tab");
    assert.equal(await press("Enter"), "net/");
    assert.equal(await press("ArrowLeft"), "net/");
    assert.equal(await press("ArrowRight"), "ui.c");
    const current = page.locator(".treemap > [aria-selected]");
    assert.equal(await current.evaluate((tile) => getComputedStyle(tile).outlineWidth), "3px");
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
    const stops = page.locator("button, summary, [type=search], :checked, .treemap");
    for (const stop of await stops.filter({ visible: true }).all()) {
      await page.keyboard.press("Tab");
      const state = await stop.evaluate((it) => {
        const outlined = (it.matches("[type=radio]") && it.parentElement) || it;
        return [it === document.activeElement, getComputedStyle(outlined).outlineStyle];
      });
      assert.deepEqual(state, [true, "solid"], await stop.evaluate((it) => it.outerHTML));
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
    assert.equal(bytes(await page.locator(".sum").innerText()), regions[0].used);
  }));

test("a heading sorts the table, and a second press turns it round", () =>
  visit(gate, async (page) => {
    const sortBy = async (/** @type {string} */ name) => {
      await page.getByRole("button", { name, exact: true }).click();
      return listed(page);
    };
    assert.deepEqual((await sortBy("Change")).slice(0, 4), ["font", "logo", "windows", "ports"]);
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
        await page.getByRole("button", { name: "Switch between light and dark" }).click();
        assert.equal(await isDark(), colorScheme !== "dark");
      },
      { colorScheme },
    ));
}

test("in a narrow window the treemap is drawn anew, and the page does not scroll sideways", () =>
  visit(gate, async (page) => {
    await page.setViewportSize({ width: 320, height: 640 });
    await page.waitForFunction(() =>
      [...document.querySelectorAll(".tile")].every((it) => it.getBoundingClientRect().right < 320),
    );
    await page.locator(".addresses summary").first().click();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 320);
  }));

test("top starts with the grouping that was asked for", () =>
  visit(project.report(0, "top", "--by", "section"), async (page) => {
    assert.deepEqual(await texts(page, "h1"), ["size-check where the bytes went"]);
    assert.deepEqual((await tiles(page))[0], { name: ".rodata", size: 17400, delta: 0 });
  }));

for (const newer of [[], ["new.json"]]) {
  test(`diff starts with the changes, against ${newer[0] ?? "an ELF"}`, () =>
    visit(project.report(0, "diff", "old.json", ...newer), async (page) => {
      assert.deepEqual(await texts(page, "h1"), ["size-check what changed"]);
      assert.deepEqual(await listed(page), ["ports", "windows", "logo", "font"]);
    }));
}

for (const words of [["missing.elf"], ["--config", "missing.toml"], ["sections", "missing.elf"]]) {
  test(`a run that cannot check says why: ${words.join(" ")}`, () =>
    visit(project.report(2, ...words), async (page) => {
      assert.match(await page.locator("main").innerText(), /not checked[^]*cannot read `missing\./);
    }));
}

test("without scripts the page shows the terminal's report", () =>
  visit(
    gate,
    async (page) => {
      assert.equal(
        await page.locator("pre").textContent(),
        project.check(1, "--baseline", "old.json"),
      );
    },
    { javaScriptEnabled: false },
  ));
