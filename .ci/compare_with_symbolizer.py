"""Holds the code that size-check gives each file and crate against llvm-symbolizer's frames.

usage: compare_with_symbolizer.py SIZE_CHECK ELF [OPTION...]

The options go to size-check, and name the script and the map. The ELF is for a Cortex-M.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

SMALLEST = 500
TOLERANCE = 0.05
LANGUAGE = re.compile(
    r"/rustc/|/rustlib/src/|/rust/deps/|(^|/)(newlib|libgcc|libgloss|libstdc\+\+-v3)/|/lib/gcc/"
)


def main() -> int:
    size_check, elf, *options = sys.argv[1:]
    symbols = [line.split() for line in output("llvm-objdump-19", "-t", elf).splitlines()]
    functions = [(int(it[0], 16) & ~1, size_of(it)) for it in symbols if "F" in it[1:3]]
    variables = {it[-1].split(".")[0] for it in symbols if "O" in it[1:3]}
    addresses = {at for start, size in functions for at in range(start, start + size, 2)}

    with tempfile.TemporaryDirectory() as folder:
        # Where flash starts at 0, llvm-symbolizer takes what the linker discarded for live code.
        live = str(Path(folder, "live.elf")) if min(addresses) < 1 << 20 else elf
        if live != elf:
            output("llvm-dwarfutil-19", "--tombstone=bfd", "--no-odr-deduplication", elf, live)
        expected = by_frames(live, addresses)
        baseline = Path(folder, "baseline.json")
        output(size_check, elf, *options, "--save-baseline", str(baseline))
        regions = json.loads(baseline.read_text())["images"][0]["regions"]
    flash = next(it for it in regions if any(entry[0] == ".text" for entry in it["entries"]))
    files: Counter[str] = Counter()
    crates: Counter[str] = Counter()
    ownerless = 0
    for section, kind, symbol, file, library, size, *charge in flash["entries"]:
        if charge:
            file, library = charge[0].get("file"), charge[0].get("library")
        ownerless += 0 if file or library else size
        if kind == "symbol" and section == ".text" and symbol.split(".")[0] not in variables:
            files[file or ""] += size
            crates[library or ""] += size

    expected_crates: Counter[str] = Counter()
    for path, size in expected.items():
        if package := re.search(r".*/([^/]+?)(-\d+\.\d+\.\d+)?/src/(bin/(\w+))?.*\.rs$", path):
            expected_crates[package[4] or package[1].replace("-", "_")] += size
    pairs = [(path, size, files[shown_as(path, files)]) for path, size in expected.items()]
    pairs += [(name, size, crates[name]) for name, size in expected_crates.items()]
    errors = [(abs(found - size) / size, name, size, found) for name, size, found in pairs if max(size, found) > SMALLEST]
    for error, name, size, found in errors:
        if error > TOLERANCE:
            print(f"{name}: {found} B, and its frames have {size} B")
    worst = max(errors)[0]
    print(f"{len(errors)} files and crates, at most {worst:.1%} apart; {ownerless / flash['used']:.1%} of flash has no owner")
    return int(worst > TOLERANCE)


def size_of(symbol: list[str]) -> int:
    return int(symbol[-3] if symbol[-2] == ".hidden" else symbol[-2], 16)


def by_frames(elf: str, addresses: set[int]) -> Counter[str]:
    """Bytes by the file of the innermost frame outside the language's own library."""
    asked = "\n".join(hex(address) for address in sorted(addresses))
    sizes: Counter[str] = Counter()
    for line in output("llvm-symbolizer-19", "--output-style=JSON", "-e", elf, given=asked).splitlines():
        paths = [os.path.normpath(it["FileName"]) for it in json.loads(line)["Symbol"] if it["FileName"]]
        if own := [path for path in paths if not LANGUAGE.search(path)]:
            sizes[own[0]] += 2
    return sizes


def shown_as(path: str, shown: Counter[str]) -> str:
    """size-check shows a path from the project's folder, or from the crate's."""
    endings = [name for name in shown if f"/{path}".endswith("/" + name.lstrip("./"))]
    return max(endings, key=len, default=path)


def output(*command: str, given: str | None = None) -> str:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


if __name__ == "__main__":
    sys.exit(main())
