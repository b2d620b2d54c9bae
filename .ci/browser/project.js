// A temporary folder in which Cortex-M4 firmware is built and checked.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

export const REPOSITORY = fileURLToPath(new URL("../..", import.meta.url));
const EXAMPLE = join(REPOSITORY, "examples/cortex-m4");
export const SCRIPT = readFileSync(join(EXAMPLE, "link.ld"), "utf8");
const SIZE_CHECK = process.env.SIZE_CHECK ?? buildSizeCheck();
const SCRATCH = mkdtempSync(join(tmpdir(), "size-check-"));
process.on("exit", () => rmSync(SCRATCH, { recursive: true }));

/**
 * The fields of an image in the JSON report that the tests read.
 * @typedef {{ name: string, size: number, delta: number | null }} Row
 * @typedef {object} Reported
 * @property {{ name: string, used: number, delta: number, rows: Row[] }[]} regions
 * @property {{ name: string, region: string, used: number, delta: number }[]} groups
 * @property {number} retained_together
 */

export class Project {
  folder = mkdtempSync(join(SCRATCH, "project-"));

  /** @param {string} [script] */
  constructor(script = SCRIPT) {
    this.write("link.ld", script);
    this.write("src/startup.c", readFileSync(join(EXAMPLE, "startup.c"), "utf8"));
  }

  /**
   * @param {string} file
   * @param {string} text
   */
  write(file, text) {
    mkdirSync(dirname(join(this.folder, file)), { recursive: true });
    writeFileSync(join(this.folder, file), text);
  }

  /**
   * Makes fw.elf and fw.map of the startup code and src/main.c.
   * @param {string} source
   * @param {string[]} [flags]
   */
  build(source, flags = ["-nostdlib"]) {
    this.write("src/main.c", source);
    const common = ["-mcpu=cortex-m4", "-mthumb", "-g", "-O1", "-ffreestanding", "-T", "link.ld"];
    const files = ["src/startup.c", "src/main.c", "-o", "fw.elf", "-Wl,-Map=fw.map"];
    this.tool("gcc", ...common, ...files, ...flags);
  }

  /**
   * @param {"gcc" | "g++" | "objcopy"} name
   * @param {...string} words
   */
  tool(name, ...words) {
    execFileSync(`arm-none-eabi-${name}`, words, { cwd: this.folder, stdio: "pipe" });
  }

  /**
   * Returns what went to stdout.
   * @param {0 | 1 | 2} status
   * @param {...string} words
   */
  check(status, ...words) {
    const run = spawnSync(SIZE_CHECK, words, { cwd: this.folder, maxBuffer: Infinity });
    assert.equal(run.status, status, `${run.stderr}`);
    return `${run.stdout}`;
  }

  /**
   * Returns the first image.
   * @param {0 | 1 | 2} status
   * @param {...string} words
   * @returns {Reported}
   */
  json(status, ...words) {
    return JSON.parse(this.check(status, ...words, "--format", "json")).images[0];
  }

  /**
   * Returns the address of the page.
   * @param {0 | 1 | 2} status
   * @param {...string} words
   */
  report(status, ...words) {
    const file = join(mkdtempSync(join(this.folder, "report-")), "report.html");
    this.check(status, ...words, "--report", file);
    return pathToFileURL(file).href;
  }
}

/** @returns {string} */
function buildSizeCheck() {
  const words = ["build", "--locked", "--quiet", "--message-format=json-render-diagnostics"];
  const output = execFileSync("cargo", words, { cwd: REPOSITORY, encoding: "utf8" });
  return output
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).executable)
    .findLast(Boolean);
}
