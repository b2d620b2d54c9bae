// How a tile shortens a name. This needs no browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fitPath, fitSymbol } from "../../crates/report/src/formats/html/script/labels.js";

test("a symbol loses its arguments, and then its outer namespaces", () => {
  const find = "std::map<int, std::pair<int, char>>::find(int const&)";
  assert.equal(fitSymbol(find, 80), find);
  assert.equal(fitSymbol(find, 20), "std::map::find");
  assert.equal(fitSymbol(find, 10), "map::find");
  assert.equal(fitSymbol("<nb::Error<u32> as fmt::Debug>::fmt::<u8>", 12), "Error::fmt");
  assert.equal(fitSymbol("stream::operator<<(long)", 10), "stream::operator<<(long)");
  assert.equal(fitSymbol("<raw::TaskStorage<app::net_task>>::poll", 10), "net_task");
  assert.equal(fitSymbol("[constants of app::menu]", 12), "[constants]");
});

test("a path loses its outer folders", () => {
  assert.equal(fitPath("src/net/tcp.c", 13), "src/net/tcp.c");
  assert.equal(fitPath("src/net/tcp.c", 10), "…/net/tcp.c");
  assert.equal(fitPath("deps/usb/src/", 6), "…/usb/");
});
