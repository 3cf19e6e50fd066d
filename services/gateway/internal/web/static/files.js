// Loads the parts of a diff as they come near the screen, or are chosen in the file list.
import { all, button, element, load } from "./dom.js";

/** About how many pixels a line and a file's heading take, so that the page has its length before all is loaded. */
const LINE_HEIGHT = 20;
const FILE_HEIGHT = 54;

/** @type {WeakMap<HTMLElement, Promise<void>>} */
const loading = new WeakMap();

/**
 * Puts in the place of an element's content what its data-source gives.
 * @param {HTMLElement} place
 */
function fill(place) {
  const begun = loading.get(place) ?? fillOnce(place);
  loading.set(place, begun);
  return begun;
}

/** @param {HTMLElement} place */
async function fillOnce(place) {
  try {
    const page = await load(place.dataset.source ?? "");
    place.replaceChildren(...page.body.childNodes);
    place.classList.remove("part");
    place.dispatchEvent(new Event("filled", { bubbles: true }));
  } catch (error) {
    loading.delete(place);
    const why = element("span", { className: "bad", role: "alert" }, `This could not be loaded: ${/** @type {Error} */ (error).message} `);
    place.replaceChildren(why, button("Try again", () => fill(place)));
  }
  place.style.minHeight = "";
}

/** @param {HTMLElement} place */
function filesOf(place) {
  return { first: Number(place.dataset.first), last: Number(place.dataset.last) };
}

/** @param {string} id such as "file-12" */
async function goTo(id) {
  const number = Number(id.slice("file-".length));
  const part = all(".part").find((place) => filesOf(place).first <= number && number <= filesOf(place).last);
  if (part) await fill(part);
  const file = document.getElementById(id) ?? part;
  file?.setAttribute("open", "");
  file?.scrollIntoView();
  file?.querySelector("summary")?.focus({ preventScroll: true });
}

/** @param {HTMLInputElement} input */
function filterList(input) {
  const wanted = input.value.toLowerCase();
  for (const folder of all(".tree nav > div")) {
    const path = folder.querySelector("p")?.textContent ?? "";
    const links = all("a", folder);
    for (const link of links) link.hidden = !(path + link.firstChild?.textContent).toLowerCase().includes(wanted);
    folder.hidden = links.every((link) => link.hidden);
  }
}

export function startFiles() {
  const nearing = new IntersectionObserver((entries) => {
    for (const entry of entries.filter(({ isIntersecting }) => isIntersecting)) {
      nearing.unobserve(entry.target);
      fill(/** @type {HTMLElement} */ (entry.target));
    }
  }, { rootMargin: "800px" });
  for (const part of all(".part")) {
    const { first, last } = filesOf(part);
    part.style.minHeight = `${Number(part.dataset.lines) * LINE_HEIGHT + (last - first + 1) * FILE_HEIGHT}px`;
    nearing.observe(part);
  }
  for (const place of all("[data-source]:not(.part)")) fill(place);

  document.querySelector(".tree nav")?.addEventListener("click", (event) => {
    const click = /** @type {MouseEvent} */ (event);
    const link = /** @type {Element} */ (click.target).closest("a");
    if (!link || click.ctrlKey || click.metaKey || click.shiftKey) return;
    click.preventDefault();
    goTo(link.hash.slice(1));
  });
  const filter = document.getElementById("file-filter");
  if (filter instanceof HTMLInputElement) {
    filter.hidden = document.querySelectorAll(".tree a").length < 10;
    filter.addEventListener("input", () => filterList(filter));
  }
}
