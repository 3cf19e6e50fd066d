// Keeps a page up to date. A gate that is on the screen is never replaced, and neither is a form that someone is using.
import { connect } from "./connection.js";
import { all, element, load } from "./dom.js";

/** @typedef {{kind: string, text: string, attempt: number, begins?: boolean}} Line */

/** How long the buttons of a page that came by itself ignore a click, which was meant for the page before. */
const SETTLE_MS = 1200;
const MAX_LINES = 500;
const MAX_OUTPUT = 8000;

/** What the server last sent for each region. The region itself also holds what the reader has opened. */
const rendered = new Map(all("[data-live]").map((region) => [region.id, region.innerHTML]));

/** Counts the updates that were begun, so that a slow one cannot undo a later one. */
let updates = 0;

/** Set once a form is on its way, whose own answer is the next page. */
let leaving = false;

/**
 * Brings the regions with data-live up to date. None of them holds a form.
 * @param {HTMLElement} main
 */
async function update(main) {
  const number = ++updates;
  const page = await load(main.dataset.self ?? "").catch(() => null);
  const next = page?.querySelector("main");
  if (number !== updates || !page) return;
  if (next?.dataset.view !== main.dataset.view) {
    moveOn(main, "The run has moved on.");
    return;
  }
  for (const region of all("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (fresh && fresh.innerHTML !== rendered.get(region.id)) replace(region, fresh);
  }
}

/**
 * @param {HTMLElement} region
 * @param {HTMLElement} fresh
 */
function replace(region, fresh) {
  rendered.set(region.id, fresh.innerHTML);
  const stops = "a, summary, [tabindex]";
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  const place = all(stops, region).indexOf(focused);
  const opened = all("details", region).map((details) => details.hasAttribute("open"));
  region.replaceChildren(...fresh.childNodes);
  all("details", region).forEach((details, i) => details.toggleAttribute("open", opened[i] ?? false));
  if (place >= 0) (document.getElementById(focused.id) ?? all(stops, region)[place])?.focus({ preventScroll: true });
}

/**
 * Goes to the run as it is now, unless that would take something from the reader. Then it only tells them.
 * @param {HTMLElement} main
 * @param {string} news
 */
function moveOn(main, news) {
  if (leaving) return;
  const hasTyped = all("textarea:not([readonly])", main).some((field) => /** @type {HTMLTextAreaElement} */ (field).value);
  const inUse = hasTyped || document.activeElement?.closest("main form") || document.getElementById("notice");
  if (!main.dataset.gate && !inUse) {
    location.replace(`${main.dataset.self}?arrived`);
    return;
  }
  const show = element("a", { className: "button", href: main.dataset.self }, "Show the run as it is now");
  document.getElementById("news")?.replaceChildren(news, show);
  if (main.dataset.gate) disable(all("button[name=do]"), true);
}

/**
 * @param {HTMLElement[]} buttons
 * @param {boolean} disabled
 */
function disable(buttons, disabled) {
  for (const button of buttons) button.toggleAttribute("disabled", disabled);
}

/**
 * Changes a box, and keeps its end in view unless the reader has scrolled back.
 * @param {HTMLElement} box
 * @param {() => void} change
 */
function follow(box, change) {
  const atEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 30;
  change();
  if (atEnd) box.scrollTop = box.scrollHeight;
}

/** @param {Line} line */
function showLine({ kind, text, attempt }) {
  const feed = document.getElementById("feed");
  if (!feed) return;
  follow(feed, () => {
    feed.append(element("p", { className: kind }, attempt ? `[${attempt}] ${text}` : text));
    if (feed.childElementCount > MAX_LINES) feed.firstElementChild?.remove();
  });
  if (kind === "stage") document.getElementById("outputs")?.replaceChildren();
}

/** @param {Line} piece */
function showOutput({ kind, text, attempt, begins }) {
  const id = `output-${attempt}`;
  const box = document.getElementById(id) ?? element("pre", { id, tabIndex: 0 });
  if (!box.isConnected) document.getElementById("outputs")?.append(box);
  const start = attempt ? `[${attempt}] ` : "";
  const before = begins || box.className !== kind ? start : box.textContent;
  box.className = kind;
  follow(box, () => box.replaceChildren((before + text).slice(-MAX_OUTPUT)));
}

/** @param {HTMLElement} main */
export function startLive(main) {
  const { events, view, gate, cursor } = main.dataset;
  let moved = false;
  if (main.classList.contains("arrived")) {
    disable(all("button[name=do]"), true);
    main.classList.remove("arrived");
    setTimeout(() => disable(all("button[name=do]"), moved), SETTLE_MS);
  }
  if (!events) return;
  main.addEventListener("submit", () => (leaving = true));
  window.addEventListener("pageshow", () => (leaving = false));

  const address = new URL(events, location.href);
  if (gate) address.searchParams.set("gate", gate);
  connect(address, {
    changed: () => update(main),
    line: showLine,
    output: showOutput,
    budget: (html) => {
      const budget = document.getElementById("budget");
      if (budget) budget.innerHTML = html;
    },
    state: (state) => {
      if (state.cursor <= Number(cursor) || (gate && state.gate === gate)) return;
      if (gate || (state.gate && view === "working")) {
        moved = true;
        moveOn(main, state.text);
      } else {
        update(main);
      }
    },
  });
}
