// Every sum on the page against `top`, `diff`, the groups and `why`, on 300 KB of C++.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Project, SCRIPT } from "./project.js";
import { bytes, click, listed, pick, search, shownText, sum } from "./visit.js";
import { tableRows, texts, tiles, trail, visit } from "./visit.js";
/** @import { Page } from "puppeteer-core" */
/** @import { Row } from "./project.js" */

const UNWIND = `.ARM.extab : { *(.ARM.extab*) } >FLASH
  .ARM.exidx : { __exidx_start = .; *(.ARM.exidx*) __exidx_end = .; } >FLASH
  .data :`;
const script = SCRIPT.replace("128K", "1M").replace(".data :", UNWIND) + "end = _ebss;\n";
const project = new Project(script);

/** @param {string} more Statements for `main`. */
function build(more) {
  project.write("src/mix.h", "inline int mix(int n) { return n * 31 + (n >> 3) / (n | 5); }\n");
  project.write(
    "src/main.cpp",
    `#include <cstdio>\n#include <iostream>\n#include "mix.h"\nvolatile int port;
     int main() { std::cout << mix(port) << "ready\\n"; ${more} }`,
  );
  const flags = ["-mcpu=cortex-m4", "-mthumb", "-g", "-O2", "-T", "link.ld", "--specs=nosys.specs"];
  const files = ["-xc", "src/startup.c", "-xc++", "src/main.cpp", "-o", "fw.elf"];
  project.tool("g++", ...flags, ...files, "-Wl,--gc-sections,-Map=fw.map");
}

project.write(
  "budgets.toml",
  `[image.app]
elf = "fw.elf"
linker-script = "link.ld"
map = "fw.map"
groups.runtime = { libraries = ["stdc++"], max = { FLASH = "1M" } }
groups.own = { files = ["src/*"], max = { FLASH = "1M" } }
allow = [{ code = "init-array", reason = "it is only measured, and never runs" }]
`,
);
build(`std::puts("only the older build says this");`);
project.check(0, "--save-baseline", "old.json");
build(`std::printf("%f", port * 1.5); port = mix(port + 1);`);

const LISTINGS = { symbol: "Symbols", file: "Files", library: "Libraries", section: "Sections" };
const answers = Object.entries(LISTINGS).map(([by, label]) => ({
  by,
  label,
  top: project.json(0, "top", "--by", by).regions,
  diff: project.json(0, "diff", "old.json", "--by", by).regions,
}));
const gate = project.report(0, "--baseline", "old.json");

/**
 * What the page should show: the sizes of `top`, with the changes of `diff`.
 * @param {{ name: string, size: number, delta: number | null }[]} rows
 * @param {"size" | "delta"} figure
 */
const lines = (rows, figure) =>
  rows
    .filter((row) => row[figure])
    .map((row) => `${row.name} ${row[figure]}`)
    .sort();

/**
 * @param {string} by
 * @param {number} region
 * @returns {[Row[], Row[]]} Those of `top` and of `diff`.
 */
function rowsOf(by, region) {
  const answer = answers.find((it) => it.by === by);
  return [answer?.top[region].rows ?? [], answer?.diff[region].rows ?? []];
}

for (const [region, name] of ["FLASH", "RAM"].entries()) {
  test(`the table has each row of top and diff in ${name}, by every view`, () =>
    visit(`${gate}#region=${name}`, async (page) => {
      for (const { by, label, top, diff } of answers) {
        await pick(page, label);
        const rows = await tableRows(page);
        assert.deepEqual(lines(rows, "size"), lines(top[region].rows, "size"), by);
        assert.deepEqual(lines(rows, "delta"), lines(diff[region].rows, "delta"), by);
        const sums = (await texts(page, ".sum > *")).map(bytes);
        assert.deepEqual(sums, [top[region].used, diff[region].delta].filter(Boolean));
      }
    }));

  test(`the tiles of ${name} are the rows of top and diff, by library and by section`, () =>
    visit(`${gate}#region=${name}`, async (page) => {
      for (const label of ["Library", "Section"]) {
        const [top, diff] = rowsOf(label.toLowerCase(), region);
        await pick(page, label);
        await pick(page, "Growth");
        assert.deepEqual(lines(await tiles(page), "size"), lines(top, "size"));
        await pick(page, "Changes only");
        assert.deepEqual(lines(await tiles(page), "delta"), lines(diff, "delta"));
      }
    }));
}

/**
 * The files' tiles in `folder` and below it, by their paths. Each folder must be their sum.
 * @param {Page} page
 * @param {string} show
 * @param {string} folder
 */
async function fileTiles(page, show, folder = "", zoom = [folder]) {
  const view = new URLSearchParams([["show", show], ...zoom.map((step) => ["zoom", step])]);
  await page.evaluate(async (hash) => void location.replace(`#${hash}`), `${view}`);
  const outer = await tiles(page);
  /** @type {typeof outer} */
  const files = [];
  for (const [index, tile] of outer.entries()) {
    const path = folder + tile.name;
    if (/^\[[\d,]+ smaller\]$/.test(tile.name)) {
      const rest = [...zoom.filter(Boolean), `after ${index}`];
      files.push(...(await fileTiles(page, show, folder, rest)));
    } else if (path.endsWith("/")) {
      const inside = await fileTiles(page, show, path);
      const figure = show === "changes" ? "delta" : "size";
      assert.equal(sum(inside.map((it) => it[figure])), tile[figure], path);
      files.push(...inside);
    } else {
      files.push({ ...tile, name: path });
    }
  }
  return files;
}

test("the tile of each file is its row in top and diff, and a folder's is their sum", () =>
  visit(gate, async (page) => {
    const [top, diff] = rowsOf("file", 0);
    assert.ok(top.length > 200);
    assert.deepEqual(lines(await fileTiles(page, "growth"), "size"), lines(top, "size"));
    assert.deepEqual(lines(await fileTiles(page, "changes"), "delta"), lines(diff, "delta"));
  }));

test("a group's figure is that of its library or its folder", () => {
  const groups = project.json(0, "--baseline", "old.json").groups;
  const [runtime, own] = ["runtime", "own"].map((name) =>
    groups.find((it) => it.name === name && it.region === "FLASH"),
  );
  return visit(`${gate}#by=library&zoom=libstdc%2B%2B.a`, async (page) => {
    assert.equal(bytes(await shownText(page, ".sum")), runtime?.used);
    assert.equal(
      bytes(await shownText(page, '[aria-label="Group runtime in FLASH"]')),
      runtime?.used,
    );
    await pick(page, "File");
    const folder = (await tiles(page)).find(({ name }) => name === "src/");
    assert.deepEqual([folder?.size, folder?.delta], [own?.used, own?.delta]);
  });
});

test("each section of the map opens with its own bytes", () =>
  visit(gate, async (page) => {
    await click(page, ".addresses summary");
    const sections = rowsOf("section", 0)[0].filter(({ name }) => !name.startsWith("["));
    assert.ok(sections.some(({ name }) => name === ".ARM.exidx"));
    for (const { name, size } of sections) {
      await click(page, ".addresses td.name button", name);
      assert.deepEqual(await trail(page), ["FLASH", name]);
      assert.equal(bytes(await shownText(page, ".sum")), size);
    }
  }));

test("two statics of one name stay apart", () =>
  visit(gate, async (page) => {
    await search(page, '"__strftime"');
    assert.deepEqual(await listed(page), ["__strftime", "__strftime"]);
  }));

test("inlined code has a tile in its own file, and is a part of its function's row", () =>
  visit(`${gate}#zoom=src/mix.h`, async (page) => {
    const { size } = rowsOf("symbol", 0)[0].find(({ name }) => name === "main") ?? {};
    assert.deepEqual(await listed(page), ["main"]);
    assert.equal(bytes(await shownText(page, ".portion")), size);
    assert.match(await shownText(page, ".solid b"), /in main$/);
    assert.deepEqual(await texts(page, ".keeps:not([hidden])"), []);
  }));

test("the causes add up to each region's change, and lead to their symbols", () =>
  visit(gate, async (page) => {
    for (const [index, name] of (await texts(page, ".causes th.number")).entries()) {
      const figures = await texts(page, `.causes td:nth-child(${index + 1})`);
      assert.equal(sum(figures.map(bytes)), answers[0].diff.find((it) => it.name === name)?.delta);
    }
    assert.match(await shownText(page, "td.cause"), /^printf[^]*first used at src\/main\.cpp:5/);
    await click(page, ".cause button");
    assert.deepEqual(await listed(page), ["printf"]);
  }));

test("a search says what its matches keep, as why does", () => {
  const searches = ['"_svfprintf_r"', '"__cxa_throw"', "*printf*"].map((query) => ({
    query,
    kept: project.json(0, "why", query.replaceAll('"', "")).retained_together,
  }));
  return visit(gate, async (page) => {
    for (const { query, kept } of searches) {
      await search(page, query);
      assert.equal(bytes(await shownText(page, ".keeps summary")), kept, query);
      assert.equal(sum((await texts(page, ".keeps .number")).map(bytes)), kept);
    }
  });
});
