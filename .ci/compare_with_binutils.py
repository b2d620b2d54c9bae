"""Relinks the examples, and holds size-check's figures for the checked-in ELFs against the
linker's --print-memory-usage and the file that objcopy writes."""

import filecmp
import re
import sys
import tempfile
from pathlib import Path

from commands import EXAMPLES, run, size_check, write_flat_binary

SCRIPTS = {
    "cortex-m4/firmware.elf": "cortex-m4/link.ld",
    "x86-64/firmware.elf": "x86-64/link.ld",
    "heap-stack/broken.elf": "heap-stack/broken.ld",
    "heap-stack/fixed.elf": "heap-stack/fixed.ld",
    **{
        f"dead-code/{target}/{case}.elf": f"{target}/link.ld"
        for target in ("cortex-m4", "x86-64")
        for case in ("functions", "globals")
    },
}

# The linkers use a larger unit only for an exact multiple of it.
UNITS = {"B": 1, "KB": 1 << 10, "MB": 1 << 20, "GB": 1 << 30}
USAGE_ROW = re.compile(r" *(\w+): +(\d+) (\w+) +(\d+) (\w+) +[\d.]+%")


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        tables = relink_examples(Path(folder))
        if tables.keys() != SCRIPTS.keys():
            raise SystemExit(f"build-examples built {list(tables)}, not {list(SCRIPTS)}")
        results = [compare(name, table, Path(folder)) for name, table in tables.items()]
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


def relink_examples(out_dir: Path) -> dict[str, list[str]]:
    """Returns the rows of each ELF's usage table."""
    paragraphs = run("cargo", "xtask", "build-examples", out_dir).strip().split("\n\n")
    return {name: rows for name, _heading, *rows in map(str.splitlines, paragraphs)}


def compare(name: str, usage_rows: list[str], out_dir: Path) -> bool:
    binary = write_flat_binary(EXAMPLES / name, out_dir / "checked-in.bin")
    # The ELFs themselves differ with every release of lld, which signs them.
    relinked_binary = write_flat_binary(out_dir / name, out_dir / "relinked.bin")
    filecmp.clear_cache()
    if not filecmp.cmp(binary, relinked_binary, shallow=False):
        print(f"FAILED {name} is stale: run `cargo xtask build-examples`")
        return False

    expected = {".bin": binary.stat().st_size}
    for row in usage_rows:
        expected |= parse_usage_row(row)

    _status, image = size_check(EXAMPLES / name, EXAMPLES / SCRIPTS[name])
    measured = {".bin": image["bin_size"]}
    for region in image["regions"]:
        measured[f"{region['name']} used"] = region["used"]
        measured[f"{region['name']} length"] = region["length"]

    if measured != expected:
        print(f"FAILED {name}\n  size-check: {measured}\n  binutils:   {expected}")
        return False
    print(f"ok {name}: {measured}")
    return True


def parse_usage_row(row: str) -> dict[str, int]:
    match = USAGE_ROW.fullmatch(row)
    if match is None:
        raise SystemExit(f"cannot read the linker's usage row {row!r}")
    region, used, used_unit, length, length_unit = match.groups()
    return {
        f"{region} used": int(used) * UNITS[used_unit],
        f"{region} length": int(length) * UNITS[length_unit],
    }


if __name__ == "__main__":
    sys.exit(main())
