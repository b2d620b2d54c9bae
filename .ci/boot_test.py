"""Boots the Cortex-M4 example's startup code under QEMU with one mistake at a time in its linker
script. size-check must fail each image that misbehaves, and pass it once it is fixed and works."""

import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from commands import EXAMPLES, REPOSITORY, run, size_check, write_flat_binary

EXAMPLE = EXAMPLES / "cortex-m4"
SOURCES = [EXAMPLE / "startup.c", REPOSITORY / ".ci/boot_test.c"]
GCC_FLAGS = [
    *("-mcpu=cortex-m4", "-mthumb", "-Os", "-ffreestanding", "-Wall", "-Wextra", "-Werror"),
    *("-ffunction-sections", "-fdata-sections", "-nostdlib", "-Wl,--gc-sections"),
]
RAM_ORIGIN = 0x20000000
RAM_LENGTH = 64 * 1024
BOOT_TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class Mistake:
    name: str
    faulty_script: str
    fixed_script: str
    symptom: str
    finding: str


def mistakes() -> list[Mistake]:
    sound = (EXAMPLE / "link.ld").read_text()
    keep_table = "KEEP(*(.isr_vector))"
    table_section = f"  .isr_vector :\n  {{\n    {keep_table}\n  }} >FLASH\n"
    # In a script's LONG(), GNU ld drops a function's Thumb bit, and does not keep the function.
    table_in_script = "EXTERN(NMI_Handler HardFault_Handler)\n" + replace(
        sound,
        keep_table,
        "LONG(_estack) LONG(Reset_Handler) LONG(NMI_Handler | 1) LONG(HardFault_Handler | 1)",
    )
    return [
        Mistake(
            name=".data copied from the wrong address",
            faulty_script=replace(sound, "_sidata = LOADADDR(.data)", "_sidata = _etext"),
            fixed_script=sound,
            symptom="wrong .data",
            finding="data-init",
        ),
        Mistake(
            name="vector table collected for lack of KEEP",
            faulty_script=replace(sound, keep_table, "*(.isr_vector)"),
            fixed_script=sound,
            symptom="lockup",
            finding="vector-table",
        ),
        Mistake(
            name="vector table placed after the code",
            faulty_script=replace(
                replace(sound, table_section, ""), "  .rodata :", f"{table_section}\n  .rodata :"
            ),
            fixed_script=sound,
            symptom="lockup",
            finding="vector-table",
        ),
        Mistake(
            name="reset vector without the Thumb bit",
            faulty_script=table_in_script,
            fixed_script=replace(table_in_script, "LONG(Reset_Handler)", "LONG(Reset_Handler | 1)"),
            symptom="hard fault",
            finding="vector-table",
        ),
    ]


def replace(script: str, old: str, new: str) -> str:
    if script.count(old) != 1:
        raise SystemExit(f"the example's script no longer holds {old!r} exactly once")
    return script.replace(old, new)


@dataclass(frozen=True)
class Outcome:
    boot: str
    exit_status: int
    errors: set[str]


def main() -> int:
    # QEMU aborts when the core locks up.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    results = []
    for mistake in mistakes():
        caught = Outcome(mistake.symptom, exit_status=1, errors={mistake.finding})
        passed = Outcome("works", exit_status=0, errors=set())
        results.append(check(mistake.name, mistake.faulty_script, caught))
        results.append(check(f"{mistake.name}, fixed", mistake.fixed_script, passed))
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


def check(name: str, script_text: str, expected: Outcome) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "link.ld")
        script.write_text(script_text)
        elf = link(script)
        exit_status, image = size_check(elf, script)
        errors = {finding["code"] for finding in image["findings"] if finding["level"] == "error"}
        outcome = Outcome(boot(elf), exit_status, errors)
    if outcome != expected:
        print(f"FAILED {name}\n  saw      {outcome}\n  expected {expected}")
        return False
    print(f"ok {name}: {outcome}")
    return True


def link(script: Path) -> Path:
    elf = script.with_name("firmware.elf")
    run("arm-none-eabi-gcc", *GCC_FLAGS, "-T", script, *SOURCES, "-o", elf)
    return elf


def boot(elf: Path) -> str:
    """Flashes an emulated STM32F4, and returns what the firmware reported or how it died."""
    binary = write_flat_binary(elf, elf.with_suffix(".bin"))
    # QEMU's RAM starts as zeros, which would hide a .bss that is never cleared.
    noise = elf.with_name("noise.bin")
    noise.write_bytes(b"\xa5" * RAM_LENGTH)
    command = [
        "qemu-system-arm",
        *("-machine", "netduinoplus2", "-nodefaults", "-display", "none", "-nic", "none"),
        *("-chardev", "stdio,id=console", "-semihosting-config", "enable=on,chardev=console"),
        *("-kernel", str(binary), "-device", f"loader,file={noise},addr={RAM_ORIGIN:#x}"),
    ]
    try:
        qemu = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=BOOT_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return "hang"
    if "Lockup" in qemu.stderr:
        return "lockup"
    if qemu.returncode != 0:
        raise SystemExit(f"QEMU exited with {qemu.returncode}\n{qemu.stderr}")
    return qemu.stdout


if __name__ == "__main__":
    sys.exit(main())
