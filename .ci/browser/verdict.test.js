// Among several images, the page leads with the one that failed or changed.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Project } from "./project.js";
import { click, shownText, texts, trail, travel, visit } from "./visit.js";

const MAIN = "int main(void) { return 0; }\n";
const project = new Project();
project.build(`${MAIN}const char table[9000] = {1};`);
project.tool("objcopy", "fw.elf", "boot.elf");

/** @param {string} limits Of the image `app`. The other one is by far the tighter. */
function configure(limits) {
  const boot = `[image.boot]\nelf = "boot.elf"\nregions.FLASH.max = "9K"\n`;
  const app = `[image.app]\nelf = "fw.elf"\n${limits}\n`;
  project.write("budgets.toml", `[defaults]\nlinker-script = "link.ld"\n${boot}${app}`);
}

configure("");
project.build(`${MAIN}char buffer[100];`);
project.check(0, "--save-baseline", "old.json");
project.build(`${MAIN}char buffer[900];`);

const FAILURES = [
  ["regions.RAM.max-growth = 16", "over-growth in app: RAM grew by 800 B"],
  ["max-bin = 16", "over-budget in app: the flat binary is"],
  ['place = [{ symbol = "buffer", region = "FLASH" }]', "misplaced in app: `buffer`"],
];
for (const [limits, words] of FAILURES) {
  test(`the banner has no other image's meter: ${limits}`, () => {
    configure(limits);
    return visit(project.report(1, "--baseline", "old.json"), async (page) => {
      const lead = await shownText(page, ".lead");
      assert.ok(lead.startsWith(words), lead);
      assert.deepEqual(await texts(page, ".verdict .meter, h2"), ["app"]);
    });
  });
}

test("a run that passes opens on the image and the region that changed", () => {
  configure("");
  return visit(project.report(0, "--baseline", "old.json"), async (page) => {
    assert.match(await shownText(page, ".lead"), /^Tightest: FLASH of boot/);
    assert.deepEqual([await texts(page, "h2"), await trail(page)], [["app"], ["RAM"]]);
    await click(page, ".lead button");
    assert.deepEqual(await texts(page, "h2"), ["boot"]);
    await travel(page, -1);
    assert.deepEqual(await texts(page, "h2, .entry:has(:checked) > .name"), ["app", "app"]);
  });
});

test("what several images share is listed once, also on a merged page", () => {
  const boards = `[image."app-{n}"]\nmatrix.n = [1, 2, 3]\nelf = "fw.elf"\nlinker-script = "link.ld"`;
  project.write("budgets.toml", `${boards}\nregions.RAM.warn = 16\n`);
  project.check(0, "--report", "all.json");
  return visit(project.report(0, "merge", "all.json"), async (page) => {
    assert.deepEqual(await texts(page, ".shared .warning b"), ["warning[near-budget]"]);
    assert.match(await shownText(page, ".shared .warning"), /in all 3 images: RAM uses/);
    assert.match(await shownText(page, ".image"), /A merged report has no symbols/);
  });
});
