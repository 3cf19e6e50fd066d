// Gathers comments on lines into one field of the decision's form, which is kept as a draft like any other.
import { all, button, element } from "./dom.js";

/** @typedef {{path: string, line: number, removed: boolean, since: boolean, code: string, gate: string, text: string}} Comment */

const CODE = ".line:is(.kept, .added, .removed)";

/** @type {Comment[]} */
let comments = [];
/** @type {HTMLInputElement} */
let field;
let gate = "";
/** @type {WeakMap<Comment, HTMLTableRowElement>} */
const threads = new WeakMap();

/**
 * The cell of a line that takes its comments. Side by side, a kept line has two, and only the right has its new number.
 * @param {Element} cell
 */
function anchorOf(cell) {
  return cell.matches(".kept") ? (cell.parentElement?.lastElementChild ?? cell) : cell;
}

/**
 * @param {Element} cell
 * @returns {Comment}
 */
function commentAt(cell) {
  const before = cell.previousElementSibling;
  return {
    path: cell.closest(".file")?.getAttribute("data-path") ?? "",
    line: Number(before?.textContent || before?.previousElementSibling?.textContent),
    removed: cell.matches(".removed"),
    since: cell.matches("[data-since] .removed"),
    code: (cell.textContent ?? "").slice(0, 400),
    gate,
    text: "",
  };
}

/**
 * @param {Comment} a
 * @param {Comment} b
 */
function samePlace(a, b) {
  return a.path === b.path && a.line === b.line && a.removed === b.removed && a.code === b.code;
}

/** @param {Comment} comment */
function placeName(comment) {
  return `${comment.removed ? "removed " : ""}line ${comment.line}`;
}

function writtenComments() {
  return comments.filter((comment) => comment.text.trim());
}

function save() {
  const written = writtenComments();
  field.value = written.length > 0 ? JSON.stringify(written) : "";
  field.dispatchEvent(new Event("input", { bubbles: true }));
  showList();
}

/** @param {Comment} comment */
function remove(comment) {
  comments = comments.filter((other) => other !== comment);
  threads.get(comment)?.remove();
  save();
}

function showList() {
  const written = writtenComments();
  const items = written.map((comment) => element("li", {},
    element("code", { className: "faint" }, `${comment.path}, ${placeName(comment)}${comment.gate === gate ? "" : " of an earlier revision"}`),
    element("p", { className: "text" }, comment.text),
    button("Delete", () => {
      remove(comment);
      document.getElementById("message")?.focus();
    })));
  document.getElementById("comments")?.replaceChildren(...items);
  const count = `${written.length} comment${written.length === 1 ? "" : "s"}`;
  document.getElementById("comment-count")?.replaceChildren(written.length > 0 ? ` (${written.length})` : "");
  field.form?.querySelector("[value=revise]")?.replaceChildren(written.length > 0 ? `Send back with ${count}` : "Send back");
}

/**
 * Puts a comment's box under its line.
 * @param {Comment} comment
 * @param {Element} cell
 */
function showThread(comment, cell) {
  const text = element("textarea", { value: comment.text });
  text.addEventListener("input", () => {
    comment.text = text.value;
    save();
  });
  const leave = () => {
    if (!comment.text.trim()) remove(comment);
    moveButton(cell).focus();
  };
  text.addEventListener("keydown", (event) => {
    if (event.key === "Escape") leave();
  });
  const erase = button("Delete", () => {
    comment.text = "";
    leave();
  });
  const note = element("span", { className: "faint small" }, "Kept as you type, and sent with your decision.");
  const box = element("td", { colSpan: cell.closest(".split") ? 4 : 3 },
    element("label", {}, `Comment on ${placeName(comment)}`, text),
    element("p", { className: "buttons" }, erase, note));
  const row = element("tr", { className: "thread" }, box);
  cell.parentElement?.after(row);
  threads.set(comment, row);
}

/** @param {Element} cell */
function openThread(cell) {
  const fresh = commentAt(anchorOf(cell));
  const comment = comments.find((other) => samePlace(other, fresh)) ?? fresh;
  if (comment === fresh) comments.push(fresh);
  if (!threads.has(comment)) showThread(comment, anchorOf(cell));
  threads.get(comment)?.querySelector("textarea")?.focus();
}

/**
 * Each file has one button, which moves to the line in hand. One for each line would be thousands of stops for the Tab key.
 * @param {Element} cell
 * @returns {HTMLElement}
 */
function moveButton(cell) {
  const add = all(".add", cell.closest(".file") ?? cell)[0] ?? element("button", { type: "button", className: "add" });
  const place = commentAt(anchorOf(cell));
  add.ariaLabel = `Comment on ${placeName(place)}: ${place.code}`;
  if (add.parentElement !== cell) cell.prepend(add);
  return add;
}

/** @param {Element} within holds files that have just come onto the page */
function prepareFiles(within) {
  for (const file of all(".file", within)) {
    const cells = all(CODE, file);
    if (cells[0]) moveButton(cells[0]);
    for (const comment of comments.filter((other) => other.path === file.dataset.path && !threads.has(other))) {
      const cell = cells.map(anchorOf).find((other) => samePlace(commentAt(other), comment));
      if (cell) showThread(comment, cell);
    }
  }
}

/**
 * The cell that a click is about: that of the button, or the one after a line's number.
 * @param {Element} target
 */
function clickedCell(target) {
  if (target.matches(".add")) return target.parentElement;
  if (!target.matches("td:not(.line, .absent)")) return null;
  return target.matches(".split td") ? target.nextElementSibling : target.parentElement?.querySelector(".line");
}

/** @param {MouseEvent} event */
function onClick(event) {
  const cell = clickedCell(/** @type {Element} */ (event.target));
  if (cell?.matches(CODE)) openThread(cell);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const add = /** @type {HTMLElement} */ (event.target);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !add.matches(".add") || !add.parentElement) return;
  event.preventDefault();
  const cells = all(CODE, add.closest(".file") ?? add).filter((cell) => anchorOf(cell) === cell);
  const next = cells[cells.indexOf(/** @type {HTMLElement} */ (anchorOf(add.parentElement))) + step];
  if (next) moveButton(next).focus();
}

/** @param {PointerEvent} event */
function onPoint(event) {
  const cell = /** @type {Element} */ (event.target).closest(CODE);
  const usesKeyboard = document.activeElement?.matches(".add:focus-visible");
  if (cell && event.pointerType === "mouse" && event.buttons === 0 && !usesKeyboard) moveButton(cell);
}

/**
 * Shows the comments that the field holds.
 * @param {Element} changes
 */
function showAll(changes) {
  for (const comment of comments) threads.get(comment)?.remove();
  comments = JSON.parse(field.value || "[]");
  prepareFiles(changes);
  showList();
}

/** @param {HTMLElement} main */
export function startComments(main) {
  const changes = all("#changes[data-comments]")[0];
  const found = document.querySelector("input[name=comments]");
  if (!changes || !(found instanceof HTMLInputElement)) return;
  field = found;
  gate = main.dataset.gate ?? "";
  document.getElementById("comment-help")?.removeAttribute("hidden");
  showAll(changes);
  field.form?.addEventListener("restored", () => showAll(changes));
  changes.addEventListener("filled", (event) => prepareFiles(/** @type {Element} */ (event.target)));
  changes.addEventListener("click", onClick);
  changes.addEventListener("keydown", onKey);
  changes.addEventListener("pointerover", onPoint);
}
