// Builds elements. A string always becomes a text node, so no name is ever read as markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} [classes]
 * @param {...(Child | Child[])} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, classes = "", ...children) {
  const made = document.createElement(tag);
  if (classes) made.className = classes;
  fill(made, ...children);
  return made;
}

/**
 * @param {Element} parent
 * @param {...(Child | Child[])} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children.flat()) if (child) parent.append(child);
}

/**
 * @param {string} classes
 * @param {() => void} press
 * @param {...Child} children
 */
export function button(classes, press, ...children) {
  const made = element("button", classes, children);
  made.addEventListener("click", press);
  return made;
}

/**
 * @template {HTMLElement} Target
 * @param {Target} target
 * @param {string} label
 * @param {string} [role]
 */
export function labelled(target, label, role) {
  target.setAttribute("aria-label", label);
  if (role) target.setAttribute("role", role);
  return target;
}

/**
 * Radio buttons give a set of choices one tab stop and the arrow keys.
 * @param {string} set
 * @param {boolean} checked
 * @param {() => void} choose
 */
export function radio(set, checked, choose) {
  const input = Object.assign(element("input"), { type: "radio", name: set, checked });
  input.addEventListener("change", choose);
  return input;
}

/**
 * @template Value
 * @param {string} title
 * @param {[Value, string][]} options
 * @param {Value} chosen
 * @param {(value: Value) => void} choose
 */
export function choices(title, options, chosen, choose) {
  const labels = options.map(([value, text]) =>
    element(
      "label",
      "",
      radio(title, value === chosen, () => choose(value)),
      text,
    ),
  );
  const parts = [element("span", "dim", title), element("div", "segments", labels)];
  return labelled(element("div", "choices", parts), title, "radiogroup");
}

/**
 * @param {string} label
 * @param {(matches: (text: string) => boolean) => void} search Its test takes lower-case text.
 */
export function searchBox(label, search) {
  const input = labelled(element("input"), label);
  Object.assign(input, { type: "search", placeholder: label, spellcheck: false });
  input.addEventListener("input", () => {
    const words = input.value.toLowerCase().split(/\s+/);
    search((text) => words.every((word) => text.includes(word)));
  });
  return input;
}
