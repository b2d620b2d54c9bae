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
 * A row of radio buttons that shows what the address says.
 * @template {string} Value
 */
export class Choices {
  #options;
  #preset;

  /**
   * @param {string} title
   * @param {[Value, string][]} options
   * @param {Value} preset
   * @param {(value: Value | null) => void} choose Gets null for the preset.
   */
  constructor(title, options, preset, choose) {
    this.chosen = this.#preset = preset;
    this.#options = options.map(([value, text]) => {
      const input = radio(title, false, () => choose(value === preset ? null : value));
      return { value, text, input: labelled(input, text), tally: element("span", "tally") };
    });
    const labels = this.#options.map((it) => element("label", "", it.input, it.text, it.tally));
    const parts = [element("span", "dim", title), element("div", "segments", labels)];
    this.view = labelled(element("div", "choices", parts), title, "radiogroup");
  }

  /**
   * Returns the choice, which is the preset if `wanted` is none of them.
   * @param {string | null} wanted
   */
  set(wanted) {
    this.chosen = this.#options.find(({ value }) => value === wanted)?.value ?? this.#preset;
    for (const { value, input } of this.#options) input.checked = value === this.chosen;
    return this.chosen;
  }

  /** @param {(value: Value) => string} figureOf What to write beside each choice. */
  tally(figureOf) {
    for (const { value, tally } of this.#options) fill(tally, figureOf(value));
  }
}

/**
 * @param {string} label
 * @param {(query: string) => void} search
 */
export function searchBox(label, search) {
  const input = labelled(element("input"), label);
  Object.assign(input, { type: "search", placeholder: label, spellcheck: false });
  input.addEventListener("input", () => search(input.value));
  // Not every browser clears a search by itself.
  input.addEventListener("keydown", ({ key }) => {
    if (key === "Escape" && input.value) search((input.value = ""));
  });
  return input;
}
