// Keeps what is typed into each form with data-draft in this browser, until the server has taken that form.
import { all, button, element } from "./dom.js";

/** @typedef {Record<string, string | boolean>} Draft */
/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Field */

const prefix = `greenlight ${document.body.dataset.person} `;

/** Set once a draft could not be stored, as when the browser allows no storage. */
let unsaved = false;

/** @returns {string[]} */
function storedNames() {
  try {
    return Object.keys(localStorage).filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length));
  } catch {
    return [];
  }
}

/**
 * @param {string} name
 * @returns {Draft}
 */
function read(name) {
  try {
    return JSON.parse(localStorage.getItem(prefix + name) ?? "{}");
  } catch {
    return {};
  }
}

/** @param {string} name */
function discard(name) {
  if (storedNames().includes(name)) localStorage.removeItem(prefix + name);
}

/**
 * @param {string} name
 * @param {Field} field
 */
function save(name, field) {
  const draft = read(name);
  draft[field.name] = field instanceof HTMLInputElement && field.type === "checkbox" ? field.checked : field.value;
  try {
    localStorage.setItem(prefix + name, JSON.stringify(draft));
  } catch {
    unsaved = true;
  }
}

/**
 * @param {HTMLFormElement} form
 * @param {Draft} draft
 */
function restore(form, draft) {
  for (const [name, value] of Object.entries(draft)) {
    const field = /** @type {Field | RadioNodeList | null} */ (form.elements.namedItem(name));
    if (field instanceof HTMLInputElement && typeof value === "boolean") field.checked = value;
    else if (field) field.value = String(value);
    if (field instanceof Element && value) field.closest("details")?.setAttribute("open", "");
  }
}

/** @param {Draft} draft */
function asText({ comments, ...fields }) {
  /** @type {import("./comments.js").Comment[]} */
  const onLines = JSON.parse(String(comments || "[]"));
  const texts = [...Object.values(fields), ...onLines.map((comment) => `${comment.path}:${comment.line}\n${comment.text}`)];
  return texts.filter((text) => typeof text === "string" && text.trim()).join("\n\n");
}

/**
 * Shows what was typed into forms that the run no longer has.
 * @param {HTMLElement} main
 */
function showOrphans(main) {
  const { run, gate } = main.dataset;
  const inUse = [`${run}/${gate}`, ...all("form[data-draft]").map((form) => form.dataset.draft)];
  const orphans = storedNames().filter((name) => name.startsWith(`${run}/`) && !inUse.includes(name));
  const text = orphans.map((name) => asText(read(name))).filter(Boolean).join("\n\n");
  if (!text || document.getElementById("unsent")) return;
  const panel = element("section", { className: "panel" },
    element("label", { htmlFor: "orphan-text" }, "You wrote this, and it has not been sent"),
    element("textarea", { id: "orphan-text", readOnly: true, value: text }));
  const forget = button("Discard it", () => {
    orphans.forEach(discard);
    panel.remove();
  });
  panel.append(element("p", { className: "buttons" }, forget));
  document.getElementById("orphans")?.append(panel);
}

/**
 * @param {HTMLElement} main
 * @param {string | null} sent names the draft that the server has just taken
 */
export function startDrafts(main, sent) {
  if (sent) discard(sent);
  for (const form of document.forms) {
    const name = form.dataset.draft;
    if (!name) continue;
    restore(form, read(name));
    form.addEventListener("input", (event) => save(name, /** @type {Field} */ (event.target)));
    window.addEventListener("storage", (event) => { // another tab has written
      if (event.key !== prefix + name) return;
      restore(form, read(name));
      form.dispatchEvent(new Event("restored"));
    });
  }
  showOrphans(main);
  document.querySelector("form[action='/signout']")?.addEventListener("submit", () => storedNames().forEach(discard));
  document.addEventListener("submit", () => (unsaved = false));
  window.addEventListener("beforeunload", (event) => {
    if (unsaved) event.preventDefault();
  });
}
