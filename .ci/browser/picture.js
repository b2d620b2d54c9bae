// Draws docs/html-report.png from two builds of generated firmware. Besides what the tests need,
// it takes pngquant, fonts-inter and fonts-jetbrains-mono.

import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { launch } from "./browser.js";
import { Project, REPOSITORY, SCRIPT } from "./project.js";

/** @typedef {Record<string, Record<string, number>>} Sources The steps of each file's functions. */

/** @type {Sources} */
const BEFORE = {
  "app/control.c": { control_loop: 190, pid_step: 80, autotune: 130, limits_apply: 40 },
  "app/settings.c": { settings_load: 90, settings_save: 70, settings_migrate: 110 },
  "app/shell.c": { shell_poll: 120, shell_parse: 85, shell_help: 60, shell_dump: 75 },
  "net/tcp.c": { tcp_input: 380, tcp_output: 210, tcp_timers: 120, tcp_close: 60 },
  "net/dhcp.c": { dhcp_receive: 170, dhcp_request: 90, dhcp_renew: 45 },
  "net/mqtt.c": { mqtt_publish: 110, mqtt_connect: 130, mqtt_poll: 90 },
  "ui/screen.c": { draw_graph: 200, draw_text: 110, draw_menu: 150 },
  "storage/journal.c": { journal_append: 140, journal_replay: 175, journal_trim: 65, crc32: 20 },
  "storage/blocks.c": { block_erase: 55, block_write: 85, block_read: 40, wear_level: 115 },
  "crypto/sha256.c": { sha256_block: 260, sha256_update: 45, sha256_finish: 50 },
  "crypto/aes.c": { aes_encrypt: 170, aes_expand_key: 90, aes_ctr: 45 },
  "drivers/ethernet.c": { eth_init: 130, eth_send: 75, eth_receive: 90 },
  "drivers/spi.c": { spi_init: 50, spi_transfer: 70 },
  "drivers/adc.c": { adc_calibrate: 80, adc_read: 35 },
};

/** @type {Sources} */
const AFTER = {
  ...BEFORE,
  "app/shell.c": { shell_poll: 112, shell_parse: 85, shell_help: 60 },
  "net/tcp.c": { ...BEFORE["net/tcp.c"], tcp_input: 405 },
  "net/mqtt.c": { mqtt_publish: 165, mqtt_connect: 130, mqtt_poll: 96, mqtt_subscribe: 120 },
  "net/ota.c": { ota_download: 210, ota_verify: 150, ota_swap: 70 },
  "ui/screen.c": { ...BEFORE["ui/screen.c"], draw_menu: 105 },
};

const MAIN = `volatile unsigned port;
#line 1 "src/ui/fonts.c"
const char font_large[6144] = {1}, font_small[2304] = {1};
#line 1 "src/ui/screen.c"
char frame_buffer[19200];
#line 1 "src/net/tcp.c"
char packet_pool[12288], routes[1800] = {1};
#line 1 "src/main.c"
int main(void) { return 0; }
`;

const BUDGETS = `[image.thermostat]
elf = "fw.elf"
linker-script = "link.ld"
map = "fw.map"

[image.thermostat.regions]
FLASH = { max = "60K" }
RAM = { min-free = "16K" }
`;

/** @param {Sources} sources */
function program(sources) {
  const files = Object.entries(sources).map(([file, functions]) => {
    const bodies = Object.entries(functions).map(
      ([name, steps]) => `void ${name}(void) { ${"port += port >> 3;".repeat(steps)} }\n`,
    );
    return `#line 1 "src/${file}"\n${bodies.join("")}`;
  });
  return MAIN + files.join("");
}

// Literal pools would change the size of functions that stayed the same.
const flags = ["-nostdlib", "-mslow-flash-data"];
const project = new Project(SCRIPT.replace("128K", "96K"));
project.write("budgets.toml", BUDGETS);
project.build(program(BEFORE), flags);
project.check(0, "--save-baseline", "main.json");
project.build(program(AFTER), flags);

const browser = await launch("chromium");
const page = await browser.newPage();
await page.setViewport({ width: 1280, height: 800, deviceScaleFactor: 1.5 });
await page.goto(project.report(1, "--baseline", "main.json"));
const lastRow = await page.$(".symbols tbody tr:nth-child(4)");
const clip = { x: 0, y: 0, width: 1280, height: (await lastRow?.boundingBox())?.y ?? 800 };
const input = await page.screenshot({ clip });
await browser.close();
const picture = execFileSync("pngquant", ["--nofs", "--strip", "256", "-"], { input });
writeFileSync(join(REPOSITORY, "docs/html-report.png"), picture);
