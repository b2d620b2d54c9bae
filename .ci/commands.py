"""Runs size-check and the binutils for the Python steps."""

import json
import subprocess
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parent.parent
EXAMPLES = REPOSITORY / "examples"


def run(*command: str | Path) -> str:
    """Returns the output of a command that must succeed."""
    return subprocess.run(
        command, cwd=REPOSITORY, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def size_check(elf: Path, script: Path) -> tuple[int, dict[str, Any]]:
    """Returns the exit status and the image's JSON report."""
    command = ["cargo", "xtask", "size-check", str(elf), "-T", str(script), "--format", "json"]
    result = subprocess.run(command, cwd=REPOSITORY, stdout=subprocess.PIPE, text=True)
    if result.returncode not in (0, 1):
        raise SystemExit(f"size-check exited with {result.returncode} on {elf}\n{result.stdout}")
    (image,) = json.loads(result.stdout)["images"]
    return result.returncode, image


def write_flat_binary(elf: Path, binary: Path) -> Path:
    # Each objcopy reads only its own architecture, and the 64-bit examples are x86-64.
    is_64_bit = elf.read_bytes()[4] == 2
    objcopy = "x86_64-linux-gnu-objcopy" if is_64_bit else "arm-none-eabi-objcopy"
    run(objcopy, "-O", "binary", elf, binary)
    return binary
