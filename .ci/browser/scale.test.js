// Many symbols and many images. What keeps the page quick is that it makes few elements.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Project, SCRIPT } from "./project.js";
import {
  bytes,
  click,
  drawn,
  listed,
  pick,
  search,
  shownText,
  sum,
  texts,
  tiles,
  visit,
} from "./visit.js";

const SYMBOLS = 25_000;
const MOST_ELEMENTS = 8000;
const countElements = () => document.querySelectorAll("*").length;
const MAIN = "int main(void) { return 0; }\n";

/** @param {(index: number) => string} fileOf */
function crowded(fileOf) {
  const project = new Project(SCRIPT.replace("128K", "4M"));
  const constant = (/** @type {number} */ index) =>
    `#line 1 "${fileOf(index)}"\nconst int item_${index}[${1 + (index % 13)}] = {1};\n`;
  project.build(MAIN + Array.from({ length: SYMBOLS }, (_, index) => constant(index)).join(""));
  const words = ["top", "fw.elf", "-T", "link.ld", "--map", "fw.map"];
  const [flash] = project.json(0, ...words).regions;
  return { address: project.report(0, ...words), flash };
}

test("25,000 symbols in 500 files add up, and any one can be found", () => {
  const { address, flash } = crowded((index) => `src/part${index % 20}/file${index % 500}.c`);
  return visit(address, async (page) => {
    assert.ok(flash.rows.length > SYMBOLS);
    const total = await shownText(page, ".sum");
    assert.deepEqual(
      [parseInt(total.replace(",", "")), bytes(total)],
      [flash.rows.length, flash.used],
    );
    for (const grouping of ["Section", "Library", "File"]) {
      await pick(page, grouping);
      assert.equal(sum((await tiles(page)).map(({ size }) => size)), flash.used);
      assert.ok((await page.evaluate(countElements)) < MOST_ELEMENTS);
    }
    await search(page, "item_");
    await click(page, "th button", "Symbol");
    await click(page, ".pager button", "Next");
    assert.equal((await listed(page))[0], "item_50");
    await search(page, "item_24999");
    assert.deepEqual(await tiles(page), [{ name: "src/part19/file499.c", size: 4, delta: 0 }]);
  });
});

test("among 25,000 symbols of one file, the tile of the smaller ones opens", () =>
  visit(crowded(() => "table.c").address, async (page) => {
    await page.focus(".treemap");
    await page.keyboard.press("Enter");
    const rest = (await tiles(page)).at(-1);
    assert.match(`${rest?.name}`, /^\[[\d,]+ smaller\]$/);
    await page.keyboard.press("PageUp");
    await page.keyboard.press("Enter");
    const inside = await tiles(page);
    assert.ok(inside.length > 100);
    assert.equal(sum(inside.map(({ size }) => size)), rest?.size);
    assert.ok((await page.evaluate(countElements)) < MOST_ELEMENTS);
    await page.keyboard.press("Escape");
    assert.equal(await shownText(page, ".readout .name"), rest?.name);
  }));

test("of 200 images the failing one comes first, and each can be reached", () => {
  const project = new Project();
  project.build(MAIN);
  const boards = Array.from({ length: 200 }, (_, index) => {
    const budget = `regions.FLASH.max = ${index === 150 ? 16 : 4096}`;
    return `[image.board-${index}]\nelf = "fw.elf"\nlinker-script = "link.ld"\n${budget}\n`;
  });
  project.write("budgets.toml", boards.join(""));
  return visit(project.report(1), async (page) => {
    assert.equal((await texts(page, ".entry")).length, 200);
    assert.deepEqual(await texts(page, "h2, .finding .level"), ["board-150", "error[over-budget]"]);
    assert.deepEqual(await texts(page, ".entry .tag"), ["1 error"]);
    await page.focus(".entry :checked");
    await page.keyboard.press("ArrowDown");
    assert.deepEqual(await texts(page, "h2, .finding .level"), ["board-0"]);

    await search(page, "199", '[aria-label="Filter images"]');
    await page.keyboard.press("Tab");
    await page.keyboard.press(" ");
    await drawn(page);
    assert.deepEqual(await texts(page, ".entry:not([hidden]) > .name, h2"), [
      "board-199",
      "board-199",
    ]);
    assert.ok((await tiles(page)).length > 0);

    await click(page, ".lead button");
    assert.deepEqual(await texts(page, "h2"), ["board-150"]);
  });
});
