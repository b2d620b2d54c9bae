// Starts a browser that is installed: the one that $CHROMIUM or $FIREFOX names, or the first on PATH.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import puppeteer from "puppeteer-core";

const PROGRAMS = {
  chromium: ["chromium", "chromium-browser", "google-chrome"],
  firefox: ["firefox-esr", "firefox"],
};

/** @typedef {keyof typeof PROGRAMS} BrowserName */

/** All, unless $BROWSERS names fewer. */
export const BROWSER_NAMES = /** @type {BrowserName[]} */ (
  process.env.BROWSERS?.split(",") ?? Object.keys(PROGRAMS)
);

/** @param {BrowserName} name */
export function launch(name) {
  const [variable, folders] = [name.toUpperCase(), process.env.PATH?.split(delimiter) ?? []];
  const paths = PROGRAMS[name].flatMap((program) => folders.map((folder) => join(folder, program)));
  const executablePath = process.env[variable] ?? paths.find((path) => existsSync(path));
  if (!executablePath) throw new Error(`${name} is not on PATH; install it, or set ${variable}`);
  const common = { executablePath, timeout: 120_000 };
  if (name === "firefox") return puppeteer.launch({ ...common, browser: "firefox" });
  const args = ["--disable-gpu", "--disable-quic", "--disable-component-update"];
  // Chromium's sandbox refuses to start as root, which a CI container often is.
  if (process.getuid?.() === 0) args.push("--no-sandbox");
  return puppeteer.launch({ ...common, args });
}
