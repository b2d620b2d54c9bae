// The page of `history`, over a repository that is built commit by commit.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { Project } from "./project.js";
import { boxOf, bytes, click, drawn, pick, search, shownText, sum, texts, travel, visit } from "./visit.js";
/** @import { Page } from "puppeteer-core" */

const HOSTILE = '<img src=x onerror="alert(1)"> </script>';
const FONTS = 4;

const project = new Project();
const build = "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -g -O1 -nostdlib -T link.ld src/*.c -o fw.elf";
project.write(
  "budgets.toml",
  `[image.app]\nbuild = ["sh", "-c", "${build} $(cat flags)"]\nelf = "fw.elf"
   linker-script = "link.ld"\nregions.FLASH.max = "40K"\n`,
);
/** @param {string[]} words */
const git = (words, day = 0) => {
  const env = { ...process.env, GIT_COMMITTER_DATE: `${1_700_000_000 + day * 86_400} +0000` };
  const identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"];
  execFileSync("git", [...identity, ...words], { cwd: project.folder, env });
};
git(["init", "-q"]);
const SUBJECTS = ["Start", "Log more", HOSTILE, "Break it", "Add fonts", "Move to another compiler"];
for (let day = 0; day < 14; day++) {
  const font = day >= FONTS ? "const char font[20000] = {1}; int glyph(int at) { return font[at]; }" : "";
  const main = `const char texts[${100 + day * 40}] = {1}; int main(void) { return texts[7]; }`;
  project.write("src/main.c", day === 3 ? "no C" : main);
  project.write("src/font.c", font);
  project.write("src/ident.c", `__asm__(".ident \\"cc ${day < 5 ? 1 : 2}\\"");`);
  project.write("flags", "-fno-ident");
  git(["add", "."]);
  git(["commit", "-qm", SUBJECTS[day] ?? `Step ${day}`], day);
}
const address = project.report(0, "history");
/** @type {{ id: string, images: { regions: { used: number, delta: number }[] }[] }[]} */
const commits = JSON.parse(project.check(0, "history", "--format", "json")).commits;

/**
 * @param {Page} page
 * @param {number} commit
 */
async function clickCommit(page, commit, count = commits.length) {
  const [{ left, width }, { top }] = [await boxOf(page, ".plot .rule"), await boxOf(page, ".plot")];
  await page.mouse.click(left + ((commit + 0.5) / count) * width, top + 60);
}

/** @param {Page} page */
const chosen = (page) => shownText(page, ".commit h2");

test("history opens on its largest step, whose causes add up to the figures of the JSON", () =>
  visit(address, async (page) => {
    const { used, delta } = commits[FONTS].images[0].regions[0];
    assert.equal(await chosen(page), "Add fonts");
    const flash = await texts(page, ".commit .regions tbody tr:first-child .number");
    assert.deepEqual(flash.map(bytes), [used, delta, 40_960]);
    assert.equal(sum((await texts(page, ".commit .causes td:first-child")).map(bytes)), delta);
    assert.match(await shownText(page, ".commit .causes tbody tr"), /font/);
    assert.match(await shownText(page, ".commit"), new RegExp(`from ${commits[2].id.slice(0, 8)}`));
    assert.match(await shownText(page, ".forecast"), /FLASH reaches its budget of 40 KiB in about/);
  }));

test("a chart draws the use to scale under its budget, and marks the new compiler", () =>
  visit(address, async (page) => {
    const [line, budget] = [await boxOf(page, ".plot .area"), await boxOf(page, ".plot .limit")];
    const ticks = await page.$$eval(".chart:first-child .tick.end", (all) =>
      all.map((it) => [Number(it.textContent?.replaceAll(",", "")), Number(it.getAttribute("y"))]),
    );
    const pixelsAByte = (ticks[0][1] - ticks[1][1]) / (ticks[1][0] - ticks[0][0]);
    const left = 40_960 - commits[13].images[0].regions[0].used;
    assert.ok(Math.abs(line.top - (budget.top + budget.bottom) / 2 - left * pixelsAByte) < 3);
    assert.deepEqual(await texts(page, ".chart:first-child .limit-label"), ["budget 40,960 B"]);

    const [mark, plot] = [await boxOf(page, ".plot .compiler"), await boxOf(page, ".plot .rule")];
    assert.equal(Math.round(((mark.left - plot.left) / plot.width) * commits.length), 5);
    await pick(page, "Sizes only");
    assert.deepEqual(await texts(page, ".limit-label"), []);
  }));

test("a click, the keys and Back choose a commit, and its subject stays text", () =>
  visit(address, async (page) => {
    await clickCommit(page, 2);
    assert.equal(await chosen(page), HOSTILE);
    assert.equal(await page.$("img"), null);
    await clickCommit(page, 3);
    assert.match(await shownText(page, ".commit"), /not built[^]*the build of image `app` failed/);
    await page.keyboard.press("ArrowRight");
    await page.keyboard.press("ArrowRight");
    assert.match(await shownText(page, ".commit"), /compiler changed from cc 1 to cc 2/);
    await travel(page, -1);
    assert.equal(await chosen(page), HOSTILE);
    await click(page, ".commit .earlier");
    await page.reload();
    await drawn(page);
    assert.equal(await chosen(page), "Log more");
  }));

test("the list finds a commit by what it added", () =>
  visit(address, async (page) => {
    await search(page, "src/font.c");
    assert.deepEqual(await texts(page, ".all-commits .subject button"), ["Add fonts"]);
    await search(page, "step 12");
    await click(page, ".all-commits .subject button", "Step 12");
    assert.equal(await chosen(page), "Step 12");
  }));

test("history fits a phone, and has its text where scripts are forbidden", async () => {
  await visit(address, async (page) => {
    await page.setViewport({ width: 380, height: 700 });
    await drawn(page);
    const widths = () => [document.documentElement.scrollWidth, document.documentElement.clientWidth];
    const [whole, window] = await page.evaluate(widths);
    assert.ok(whole <= window && (await boxOf(page, ".plot .area")).right <= window);
  });
  const look = async (/** @type {Page} */ page) => assert.match(await shownText(page, "pre"), /Add fonts/);
  await visit(address, look, { hasScripts: false });
});

test("among thousands of commits the page stays small, and a click near a step finds it", async () => {
  // The page's own data, with its last commit repeated.
  const [count, file] = [3000, fileURLToPath(address)];
  const data = /(?<=id="data">).*?(?=<\/script>)/;
  const longer = readFileSync(file, "utf8").replace(data, (text) => {
    const history = JSON.parse(text);
    const [{ regions, samples }] = history.images;
    for (let index = commits.length; index < count; index++) {
      history.commits.push({ id: `${index}`.padEnd(40, "f"), subject: `Same ${index}`, day: "2030-01-01" });
      samples.push(samples.at(-1));
      for (const it of regions) for (const list of [it.used, it.budget, it.length]) list.push(list.at(-1));
      for (const it of regions) it.delta.push(index === 2000 ? 900 : 0);
    }
    return JSON.stringify(history).replaceAll("<", "\\u003c");
  });
  writeFileSync(file.replace(".html", "-long.html"), longer);
  await visit(address.replace(".html", "-long.html"), async (page) => {
    assert.ok((await page.evaluate(() => document.querySelectorAll("*").length)) < 1500);
    await clickCommit(page, 2008, count);
    assert.equal(await chosen(page), "Same 2000");
    await click(page, ".pager button", "Older");
    assert.equal(await shownText(page, ".pager .sum"), "3,000 commits, page 2 of 60");
  });
});
