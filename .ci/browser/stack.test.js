// The stack's roots, paths and frames.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Project } from "./project.js";
import { boxOf, bytes, click, shownText, sum, texts, visit } from "./visit.js";

const project = new Project();
const RESET = ".root:nth-of-type(2)";

/**
 * @param {number} size Of the array in `parse`.
 * @param {string} [more] Statements for `main`.
 */
function build(size, more = "") {
  project.build(`#define FRAME(n) char frame[n]; __asm__ volatile("" : : "r"(frame) : "memory")
volatile int port;
__attribute__((noipa)) void parse(void) { FRAME(${size}); }
__attribute__((noipa)) void walk(int n) { FRAME(40); if (n) walk(n - 1); port = n; }
int main(void) { FRAME(200); parse(); ${more} return 0; }`);
}

/** @param {string} keys */
const configure = (keys) =>
  project.write("budgets.toml", `[image.app]\nelf = "fw.elf"\nlinker-script = "link.ld"\n${keys}`);

build(104);
configure("");
project.check(0, "--save-baseline", "base.json");
build(904);
const { roots, worst } = JSON.parse(project.check(0, "stack", "--format", "json")).images[0].stack;
const stackPage = project.report(0, "stack");
configure("stack.max = 512");
const gatePage = project.report(1, "--baseline", "base.json");
build(8, "walk(port);");
configure("stack.tasks = { walk = 512, parse = 256, main = 1024 }");
const [unboundedPage, tasksPage] = [project.report(0, "stack"), project.report(0)];

test("the path of reset has the figures of the JSON, and each frame lies behind its caller's", () =>
  visit(stackPage, async (page) => {
    assert.equal(bytes(await shownText(page, ".root .depth")), worst);
    assert.deepEqual(await texts(page, `${RESET} .callee`), ["Reset_Handler", "main", "parse"]);
    assert.equal(sum((await texts(page, `${RESET} .bytes`)).map(bytes)), roots[0].depth);
    assert.deepEqual((await texts(page, `${RESET} .at`)).slice(1), ["src/main.c:5", "src/main.c:3"]);
    const caller = await boxOf(page, `${RESET} tr:nth-child(2) .lies > span`);
    const callee = await boxOf(page, `${RESET} tr:nth-child(3) .lies > span`);
    assert.ok(Math.abs(callee.left - caller.right) < 1 && callee.width > caller.width * 4);
    assert.equal((await texts(page, ".frames .callee"))[0], "parse");
    assert.deepEqual(await texts(page, ".memory, .lead"), []);
  }));

test("the gate shows the change and the frame that grew, and a root opens on a click", () =>
  visit(gatePage, async (page) => {
    assert.match(await shownText(page, ".root summary"), /main stack[^]*\+800 B[^]*of 512 B/);
    assert.equal(bytes(await shownText(page, ".root .depth.over")), worst);
    assert.match(await shownText(page, ".frames tbody"), /^\+800 B\s+904 B\s+parse/);
    assert.doesNotMatch(await shownText(page, RESET), /parse/);
    await click(page, `${RESET} summary`);
    assert.match(await shownText(page, RESET), /parse\s+src\/main\.c:3/);
  }));

test("a root with no bound has the cause and the line to paste", () =>
  visit(unboundedPage, async (page) => {
    assert.match(await shownText(page, RESET), /≥ [^]*unbounded[^]*No bound: recursion: `walk`/);
    assert.match(await shownText(page, ".to-state"), /\nstack\.recursion = \{ walk = 8 \}$/);
  }));

test("the gate's page lists a few roots, and the rest on a click", () =>
  visit(tasksPage, async (page) => {
    const listed = () => texts(page, ".root:not([hidden]) .name");
    assert.deepEqual(await listed(), ["main stack", "Reset_Handler", "main", "walk"]);
    await click(page, ".stack .rest");
    assert.ok((await listed()).includes("parse"));
    assert.deepEqual(await texts(page, ".stack .rest"), []);
  }));

test("on a phone the page does not scroll sideways", () =>
  visit(stackPage, async (page) => {
    await page.setViewport({ width: 375, height: 700 });
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  }));
