// Keyboard, theme and small conveniences. Every page works without this file.
"use strict";

const root = document.documentElement;
const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null; // A browser may forbid storage; the theme then lasts for one page.
  }
}

// Choosing the system's own theme goes back to following the system.
function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = next === system ? "" : next;
  withStorage((storage) => storage.setItem("theme", root.dataset.theme));
}

function focusSearch() {
  const field = one("input[type=search]");
  field?.focus();
  field?.select();
}

const blockOf = (item) => item.closest("li, tr, details, section");

function move(step) {
  const items = all("[data-item]").filter((item) => item.matches("summary") || !item.closest("details:not([open])"));
  const from = items.includes(document.activeElement) ? document.activeElement : one("#focus [data-item]");
  const next = from
    ? items[items.indexOf(from) + step]
    : items.find((item) => item.getBoundingClientRect().top >= 0);
  if (!next) return scrollBy(0, step * 80);
  next.focus({ preventScroll: true });
  const block = blockOf(next);
  block.scrollIntoView({ block: block.offsetHeight > innerHeight * 0.7 ? "start" : "nearest" });
}

const showHelp = () => one("#help")?.showModal();
const ACTIONS = {
  "/": focusSearch,
  "?": showHelp,
  j: () => move(1),
  k: () => move(-1),
  n: () => one("a[rel=next]")?.click(),
  p: () => one("a[rel=prev]")?.click(),
  t: switchTheme,
};
let goUntil = 0;

document.addEventListener("keydown", (event) => {
  // AltGr, which some layouts need for / and ?, arrives as Ctrl and Alt together.
  const modified = event.metaKey || event.ctrlKey !== event.altKey;
  if (modified || event.isComposing || one("dialog[open]")) return;
  if (event.target.matches("input, select, textarea")) {
    if (event.key !== "Escape") return;
    event.preventDefault();
    return event.target.blur();
  }
  const going = performance.now() < goUntil;
  goUntil = event.key === "g" ? performance.now() + 2000 : 0;
  const withKey = (kind) => all(`[data-${kind}]`).find((item) => item.dataset[kind] === event.key);
  const link = withKey(going ? "go" : "key");
  const action = link ? () => link.click() : ACTIONS[event.key];
  if (action) {
    event.preventDefault();
    action();
  }
});

// Where the browser refuses the clipboard, the text is left selected for the keyboard.
async function copy(button) {
  const source = document.getElementById(button.dataset.copy);
  button.dataset.label ??= button.textContent;
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(source);
    button.textContent = "Selected: copy it now";
  }
  setTimeout(() => (button.textContent = button.dataset.label), 2500);
}

document.addEventListener("click", (event) => {
  if (event.target.matches("[data-copy]")) copy(event.target);
  if (event.target.closest("[data-theme-switch]")) switchTheme();
  if (event.target.closest("[data-help]")) showHelp();
});

// A filter picked with the pointer applies at once. Keys step through values, so they do not.
let pointed = null;
document.addEventListener("pointerdown", (event) => (pointed = event.target.closest("form:not([method=post]) .field")));
document.addEventListener("keydown", () => (pointed = null));
document.addEventListener("change", (event) => {
  if (pointed?.contains(event.target)) event.target.form.requestSubmit();
});

// A page that Back takes from the browser's memory still has the choice that led away from it.
addEventListener("pageshow", (event) => {
  if (event.persisted) all("form:not([method])").forEach((form) => form.reset());
});

// Empty filters stay out of the address.
document.addEventListener("formdata", (event) => {
  if (event.target.matches("[method=post]")) return;
  for (const [name, value] of [...event.formData]) if (!value) event.formData.delete(name);
}, true);

document.addEventListener("DOMContentLoaded", () => {
  if (performance.getEntriesByType("navigation")[0]?.type !== "navigate") return;
  if (location.hash && location.hash !== "#focus") return;
  const turn = one("#focus");
  const match = (turn ?? one("article"))?.querySelector(".prose mark");
  const top = turn ? turn.getBoundingClientRect().top : 0;
  const isFar = match && match.getBoundingClientRect().bottom - top > innerHeight * (turn ? 0.6 : 1);
  // After the browser's own jump to the fragment.
  requestAnimationFrame(() => (isFar ? match.scrollIntoView({ block: "center" }) : turn?.scrollIntoView()));
});

root.classList.add("scripted");
root.dataset.theme = withStorage((storage) => storage.getItem("theme")) ?? "";
