// A small image that grew past its budget, with a baseline of each build.

import { Project } from "./project.js";

/** @param {Record<string, Record<string, number>>} files The sizes of each file's constants. */
function program(files) {
  const parts = Object.entries(files).flatMap(([file, constants]) => [
    `#line 1 "src/${file}"`,
    ...Object.entries(constants).map(([name, size]) => `const char ${name}[${size}] = {1};`),
  ]);
  return ["char buffer[5000], state[400] = {1};", "int main(void) { return 0; }", ...parts].join(
    "\n",
  );
}

export const project = new Project();
const image = `[image.app]\nelf = "fw.elf"\nlinker-script = "link.ld"\nmap = "fw.map"\n`;
project.write("budgets.toml", image);
const steady = { "net/dhcp.c": { leases: 3000 } };
project.build(
  program({ ...steady, "net/tcp.c": { windows: 8000 }, "ui.c": { font: 6000, logo: 700 } }),
);
project.check(0, "--save-baseline", "old.json");
project.build(
  program({ ...steady, "net/tcp.c": { windows: 8400, ports: 1200 }, "ui.c": { font: 5000 } }),
);
project.check(0, "--save-baseline", "new.json");
project.write("budgets.toml", `${image}regions.FLASH = { max = "16K" }\n`);

export const gate = project.report(1, "--baseline", "old.json");
export const { regions } = project.json(1, "--baseline", "old.json");
