// Names from the user's files stay text, in every part of the page.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Project, SCRIPT } from "./project.js";
import { click, drawn, listed, pick, search, texts, trail, visit } from "./visit.js";

const MARKUP = "</script><!--<u>\"'&lt;";
const NAMES = [
  MARKUP,
  "<!--<script>",
  "</pre></style></title><u>",
  "two\nlines",
  "line\u2028paragraph\u2029",
  "`a` ${b} \\u003c operator|",
  "__proto__",
];
const shown = NAMES.map((name) =>
  name.replace("\n", "\\n").replace("\u2028", "\\u{2028}").replace("\u2029", "\\u{2029}"),
);

const project = new Project(SCRIPT.replaceAll("FLASH", '"<u>FLASH"'));
const constants = NAMES.map((_, index) => `const char odd${index}[${2000 - index}] = {1};`);
const placed = `__attribute__((section(".odd"))) const int placed = 1;`;
project.build(
  [`#line 1 ${JSON.stringify(MARKUP)}`, ...constants, placed, "int main(void) { return 0; }"].join(
    "\n",
  ),
);
const renames = NAMES.flatMap((name, index) => ["--redefine-sym", `odd${index}=${name}`]);
project.tool("objcopy", ...renames, "--rename-section", `.odd=${MARKUP}`, "fw.elf");
const image = `elf = "fw.elf"
linker-script = "link.ld"
regions."<u>FLASH".max = 100 # ${MARKUP}
`;
project.write("budgets.toml", `[image.${JSON.stringify(MARKUP)}]\n${image}[image.other]\n${image}`);
const gate = project.report(1);

test("symbols, files, sections, regions, images and excerpts", () =>
  visit(gate, async (page) => {
    assert.deepEqual((await listed(page)).slice(0, NAMES.length), shown);
    const places = [
      ".symbols td.place",
      ".addresses td.name",
      ".excerpt",
      ".aside pre",
      ".entry",
      ".lead",
      "h2",
    ];
    for (const place of places) {
      assert.ok(
        (await texts(page, place)).some((text) => text.includes(MARKUP)),
        place,
      );
    }
    for (const grouping of ["Library", "Section", "File"]) {
      await pick(page, grouping);
      assert.ok((await texts(page, ".solid b")).includes("__proto__"));
      assert.deepEqual(await texts(page, "u"), []);
    }
    await search(page, "${b} \\u003c");
    assert.deepEqual(await listed(page), [NAMES[5]]);
  }));

test("the address", () =>
  visit(gate, async (page) => {
    await click(page, ".symbols td.name button", NAMES[0]);
    await click(page, ".solid");
    const before = await trail(page);
    await page.reload();
    await drawn(page);
    assert.ok(before.length > 1);
    assert.deepEqual([await trail(page), await listed(page)], [before, [NAMES[0]]]);
  }));

test("the plain text", () =>
  visit(
    gate,
    async (page) => {
      const [text] = await texts(page, "pre");
      for (const name of shown.slice(0, 5)) assert.ok(text.includes(name), name);
      assert.deepEqual(await texts(page, "u"), []);
    },
    { hasScripts: false },
  ));

test("the policy allows the page's own script and style, and nothing else", () =>
  visit(gate, async (page) => {
    const policy = await page.$eval("meta[http-equiv]", (it) => it.getAttribute("content"));
    assert.deepEqual(policy?.replaceAll(/'sha256-\S{44}'/g, "DIGEST").split("; "), [
      "default-src 'none'",
      "base-uri 'none'",
      "form-action 'none'",
      "require-trusted-types-for 'script'",
      "style-src DIGEST",
      "script-src DIGEST",
    ]);
  }));
