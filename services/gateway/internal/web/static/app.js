// The pages work without this. It adds drafts, comments on lines, files that load as they are needed, and live updates.
import { startComments } from "./comments.js";
import { startDrafts } from "./drafts.js";
import { startFiles } from "./files.js";
import { startLive } from "./live.js";

/** How long a form ignores a second click. After that it can be sent again, as the first may have been lost. */
const REPEAT_MS = 3000;

/** @type {WeakMap<EventTarget, number>} */
const sentAt = new WeakMap();

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.method === "post" && event.timeStamp - (sentAt.get(form) ?? -Infinity) < REPEAT_MS) {
    event.preventDefault();
    return;
  }
  sentAt.set(form, event.timeStamp);
});

const address = new URL(location.href);
const main = /** @type {HTMLElement} */ (document.querySelector("main"));

startDrafts(main, address.searchParams.get("sent"));
startComments(main);
startFiles();
startLive(main);

// These two are for this load alone.
address.searchParams.delete("sent");
address.searchParams.delete("arrived");
// With the gate in the address, a reload that finds another says so. That must not be scrolled out of sight.
if (main.dataset.gate) address.searchParams.set("gate", main.dataset.gate);
const notice = document.getElementById("notice");
if (notice) {
  history.scrollRestoration = "manual";
  address.hash = "";
  window.addEventListener("pageshow", () => notice.scrollIntoView({ block: "center" }));
}
if (address.href !== location.href) history.replaceState(null, "", address);
