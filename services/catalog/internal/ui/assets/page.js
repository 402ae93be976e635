// @ts-check
// Every page works without this script. It adds suggestions, copying, a theme switch and refreshing.

const SUGGEST_DELAY_MS = 120;
const REFRESH_MS = 60_000;
const RETRY_MS = 5_000;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {string} tag
 * @param {string} className
 * @param {string} [text]
 */
function create(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

/** @typedef {{kind: string, text: string, detail?: string, url: string, value?: string}} Suggestion */

/** Turns an input into a combobox with a list of suggestions. */
class Suggester {
  /** @type {Suggestion[]} */
  suggestions = [];
  active = -1;
  timer = 0;
  pending = new AbortController();

  /** @param {HTMLInputElement} input */
  constructor(input) {
    this.input = input;
    this.list = create("ul", "suggestions");
    Object.assign(this.list, { id: `${input.name}-suggestions`, role: "listbox", ariaLabel: "Suggestions" });
    Object.assign(input, { role: "combobox", ariaAutoComplete: "list" });
    input.setAttribute("aria-controls", this.list.id);
    input.after(this.list);
    this.show([]);

    input.addEventListener("input", () => {
      this.cancel();
      this.select(-1);
      this.list.ariaBusy = "true";
      this.timer = setTimeout(() => this.load(), SUGGEST_DELAY_MS);
    });
    input.addEventListener("keydown", (event) => this.press(event));
    input.addEventListener("blur", () => this.close());
    // The input keeps the focus, or the list would close before the click.
    this.list.addEventListener("mousedown", (event) => event.preventDefault());
  }

  cancel() {
    clearTimeout(this.timer);
    this.pending.abort();
    this.pending = new AbortController();
  }

  close() {
    this.cancel();
    this.show([]);
  }

  async load() {
    const params = new URLSearchParams({ q: this.input.value, only: this.input.dataset.suggest ?? "" });
    for (const filter of this.input.form?.querySelectorAll("input[type=hidden]") ?? []) {
      params.append(filter.getAttribute("name") ?? "", filter.getAttribute("value") ?? "");
    }
    const { signal } = this.pending;
    try {
      const response = await fetch(`/suggest?${params}`, { signal });
      this.show(response.ok ? await response.json() : []);
    } catch {
      if (!signal.aborted) this.show([]); // The search itself says what is wrong.
    }
  }

  /** @param {Suggestion[]} suggestions */
  show(suggestions) {
    // An answer can arrive after the arrow keys have chosen from the previous one.
    const chosen = this.suggestions[this.active]?.url;
    this.suggestions = suggestions;
    this.list.replaceChildren(...suggestions.map((suggestion, i) => {
      const option = Object.assign(create("li", ""), { id: `${this.list.id}-${i}`, role: "option" });
      option.append(create("span", "kind", suggestion.kind), create("span", "", suggestion.text),
        create("span", "faint", suggestion.detail));
      option.addEventListener("click", () => this.choose(suggestion));
      return option;
    }));
    this.list.hidden = suggestions.length === 0;
    this.input.ariaExpanded = String(!this.list.hidden);
    this.list.ariaBusy = "false";
    this.select(suggestions.findIndex(({ url }) => url === chosen));
  }

  /** @param {number} index is -1 for the typed text. */
  select(index) {
    this.active = index;
    [...this.list.children].forEach((option, i) => { option.ariaSelected = String(i === index); });
    this.input.setAttribute("aria-activedescendant", this.list.children[index]?.id ?? "");
    this.list.children[index]?.scrollIntoView({ block: "nearest" });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const stops = this.suggestions.length + 1;
    if (this.list.hidden) return;
    if (event.key === "ArrowDown") this.select((this.active + 2) % stops - 1);
    else if (event.key === "ArrowUp") this.select((this.active + stops) % stops - 1);
    else if (event.key === "Escape") this.close();
    else if (event.key === "Enter" && this.active >= 0) this.choose(this.suggestions[this.active]);
    else return;
    event.preventDefault();
  }

  /** @param {Suggestion} suggestion */
  choose(suggestion) {
    this.close();
    if (this.input.dataset.suggest === "images") this.input.value = suggestion.value ?? suggestion.text;
    else location.assign(suggestion.url);
  }
}

/** @param {ParentNode} root */
function enhance(root) {
  for (const input of root.querySelectorAll("input[data-suggest]")) {
    new Suggester(/** @type {HTMLInputElement} */ (input));
  }
  for (const button of /** @type {NodeListOf<HTMLElement>} */ (root.querySelectorAll("[data-copy]"))) {
    button.hidden = false;
    button.addEventListener("click", () => copy(button, byId(button.dataset.copy ?? "")));
  }
}

/**
 * A page that is not served over HTTPS or from localhost has no clipboard, so the text is selected too.
 * @param {HTMLElement} button
 * @param {HTMLElement} source
 */
async function copy(button, source) {
  getSelection()?.selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(source.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    button.textContent = "Press Ctrl+C";
  }
}

function setUpMenus() {
  const openMenu = () => /** @type {HTMLDetailsElement | null} */ (document.querySelector(".menu[open]"));
  for (const type of ["click", "focusin"]) {
    document.addEventListener(type, (event) => {
      const menu = openMenu();
      if (menu && !menu.contains(/** @type {Node} */ (event.target))) menu.open = false;
    });
  }
  // Only a click applies a choice at once. The arrow keys pass through the others.
  for (const option of document.querySelectorAll(".menu option")) {
    option.addEventListener("click", () => option.closest("form")?.requestSubmit());
  }
  document.addEventListener("keydown", (event) => {
    const menu = openMenu();
    if (event.key === "Escape" && menu) {
      menu.open = false;
      menu.querySelector("summary")?.focus();
    } else if (event.key === "k" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      /** @type {HTMLInputElement} */ (document.querySelector("input[name=q]")).select();
    }
  });
  // Empty fields would only clutter the URL.
  document.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
  });
}

function setUpTheme() {
  const { dataset } = document.documentElement;
  byId("theme").hidden = false;
  byId("theme").addEventListener("click", () => {
    const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    dataset.theme = isDark ? "light" : "dark";
    document.cookie = `stocktake-theme=${dataset.theme}; path=/; max-age=31536000; samesite=lax`;
  });
}

/** @param {HTMLElement} root */
function focusables(root) {
  const selector = "a:not([tabindex]), button, input:not([type=hidden]), select, summary";
  return [root, .../** @type {NodeListOf<HTMLElement>} */ (root.querySelectorAll(selector))];
}

/** Keeps the answer current, and says so when it cannot. */
class Refresher {
  timer = 0;
  due = Date.now() + REFRESH_MS;
  isOn = localStorage.getItem("refresh") !== "off";

  constructor() {
    const button = Object.assign(byId("refresh"), { hidden: false, ariaPressed: String(this.isOn) });
    button.addEventListener("click", () => {
      this.isOn = !this.isOn;
      button.ariaPressed = String(this.isOn);
      localStorage.setItem("refresh", this.isOn ? "on" : "off");
      this.schedule(0);
    });
    document.addEventListener("visibilitychange", () => this.schedule(this.due - Date.now()));
    this.schedule(REFRESH_MS);
  }

  /** @param {number} delay */
  schedule(delay) {
    clearTimeout(this.timer);
    this.due = Date.now() + delay;
    if (this.isOn && !document.hidden) this.timer = setTimeout(() => this.refresh(), delay);
  }

  async refresh() {
    const main = byId("main");
    try {
      const response = await fetch(location.href, { signal: AbortSignal.timeout(REFRESH_MS) });
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("main");
      if (!fresh || response.status >= 500) throw new Error(response.statusText);
      byId("offline").textContent = "";
      this.replace(main, fresh);
      this.schedule(REFRESH_MS);
    } catch {
      const since = main.dataset.asOf ? ` What you see is from ${main.dataset.asOf}.` : "";
      byId("offline").textContent = `The catalog cannot be reached.${since} This page keeps trying.`;
      this.schedule(RETRY_MS);
    }
  }

  /**
   * Leaves the page alone while the user is typing or has selected text, and says so.
   * @param {HTMLElement} main
   * @param {HTMLElement} fresh
   */
  replace(main, fresh) {
    const isEdited = [...main.querySelectorAll("input")].some((input) => input.value !== input.defaultValue);
    if (isEdited || (getSelection()?.isCollapsed === false && main.contains(getSelection()?.anchorNode ?? null))) {
      byId("offline").textContent = `Refreshing waits while you type or select text. What you see is from ${main.dataset.asOf}.`;
      return;
    }
    const focused = focusables(main).indexOf(/** @type {HTMLElement} */ (document.activeElement));
    const folds = [...main.querySelectorAll("details")].map((details) => details.open);
    const freshFolds = fresh.querySelectorAll("details");
    if (freshFolds.length === folds.length) freshFolds.forEach((details, i) => { details.open = folds[i]; });
    main.replaceWith(fresh);
    enhance(fresh);
    focusables(fresh)[focused]?.focus({ preventScroll: true });
  }
}

enhance(document);
setUpMenus();
setUpTheme();
new Refresher();
document.querySelector(".sidebar [aria-current]")?.parentElement?.scrollTo({
  left: /** @type {HTMLElement} */ (document.querySelector(".sidebar [aria-current]")).offsetLeft - 120,
});
