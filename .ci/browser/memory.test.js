// Reserved ranges, stray loads and the flat binary on the memory map.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Project, REPOSITORY } from "./project.js";
import { boxOf, shownText, texts, visit } from "./visit.js";

const project = new Project();
project.build("const char table[20000] = {1}; int main(void) { return 0; }");
const FLASH = '[aria-label="FLASH"]';

/**
 * @param {0 | 1} status
 * @param {number} origin
 */
function reserving(status, origin) {
  const reserved = `reserved = [{ name = "settings", origin = ${origin}, length = "32K" }]`;
  project.write(
    "budgets.toml",
    `[image.app]\nelf = "fw.elf"\nlinker-script = "link.ld"\n${reserved}`,
  );
  return project.report(status);
}

test("a reserved range is drawn to scale and listed, and is not free", () =>
  visit(reserving(0, 0x08010000), async (page) => {
    const [bar, range] = [
      await boxOf(page, `${FLASH} .bar`),
      await boxOf(page, ".stretch.paint-reserved"),
    ];
    assert.ok(Math.abs(range.left - (bar.left + bar.width / 2)) < 1);
    assert.ok(Math.abs(range.width - bar.width / 4) < 1);
    assert.deepEqual((await texts(page, `${FLASH} .holds`)).slice(-3), [
      "free",
      "reserved for settings",
      "free",
    ]);
    assert.match(await shownText(page, ".reservation"), /32,768 B\s+0x08010000 to 0x08018000/);
  }));

test("a reserved range is also drawn over a section that lies in it", () =>
  visit(reserving(1, 0x08004000), async (page) => {
    const [bar, cover] = [await boxOf(page, `${FLASH} .bar`), await boxOf(page, ".cover")];
    assert.ok(Math.abs(cover.left - (bar.left + bar.width / 8)) < 1);
    assert.ok((await boxOf(page, `${FLASH} [title^=".rodata"]`)).right > cover.left);
  }));

/**
 * @param {0 | 1} status
 * @param {"broken" | "fixed"} name
 */
function example(status, name) {
  const path = join(REPOSITORY, "examples/heap-stack", name);
  return project.report(status, `${path}.elf`, "-T", `${path}.ld`);
}

test("the 256 MiB example shows its stray load, and the span of its flat binary", () =>
  visit(example(1, "broken"), async (page) => {
    const [ram, binary] = ['[aria-label="RAM"]', '[aria-label="Flat binary"]'];
    assert.deepEqual(await texts(page, `${ram} .badge`), ["load-outside-flash"]);
    assert.deepEqual(await texts(page, `${ram} .within, .verdict .within`), []);
    assert.ok((await boxOf(page, `${ram} .stretch.paint-stray`)).width >= 6);
    assert.match(await shownText(page, `${binary} .axis`), /^0x00000000\s+0x10000808$/);
    assert.match(
      await shownText(page, `${binary} .chips`),
      /filler\s+256\.0 MiB\s+\._user_heap_stack stray load\s+1\.5 KiB/,
    );
    const [bar, stray] = [await boxOf(page, ".span"), await boxOf(page, ".span .paint-stray")];
    assert.ok(stray.width >= 6 && Math.abs(stray.right - bar.right) < 1);
  }));

test("once it is fixed, neither is drawn", () =>
  visit(example(0, "fixed"), async (page) => {
    assert.deepEqual(await texts(page, ".paint-stray, .span, .region .badge"), []);
  }));
