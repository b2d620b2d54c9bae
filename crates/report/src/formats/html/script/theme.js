// The switch between light and dark.

import { button } from "./dom.js";

export function themeSwitch() {
  const root = document.documentElement;
  const flip = () => {
    const isSystemDark = matchMedia("(prefers-color-scheme: dark)").matches;
    const isDark = root.style.colorScheme ? root.style.colorScheme === "dark" : isSystemDark;
    root.style.colorScheme = isDark ? "light" : "dark";
  };
  const control = button("theme", flip);
  control.title = control.ariaLabel = "Switch between light and dark";
  return control;
}
