// Holds one stream of server-sent events open, says when it is lost, and resumes it.
import { element } from "./dom.js";

/** The server sends something every 15 s, so a stream that is silent for this long is dead. */
const SILENCE_MS = 40_000;
const FIRST_RETRY_MS = 1000;
const LAST_RETRY_MS = 15_000;

/** @param {(Node | string)[]} content */
function say(...content) {
  document.getElementById("connection")?.replaceChildren(...content);
}

/** An event stream does not tell why it has failed, so this asks. */
async function isSignedOut() {
  const response = await fetch("/new", { method: "HEAD", redirect: "manual" }).catch(() => null);
  return response?.status === 401 || response?.type === "opaqueredirect";
}

/**
 * @param {URL} address
 * @param {Record<string, (data: any) => void>} handlers by the names of events
 */
export function connect(address, handlers) {
  /** @type {EventSource | undefined} */
  let source;
  let timer = 0;
  let retry = FIRST_RETRY_MS;
  let ended = false;

  function close() {
    source?.close();
    clearTimeout(timer);
  }

  function open() {
    close();
    // A browser allows six connections to one server, so a tab that nobody sees holds none.
    if (ended || document.hidden) return;
    source = new EventSource(address);
    timer = window.setTimeout(lost, SILENCE_MS);
    source.addEventListener("error", lost);
    for (const name of ["ping", "end", ...Object.keys(handlers)]) source.addEventListener(name, receive);
  }

  /** @param {MessageEvent<string>} event */
  function receive(event) {
    clearTimeout(timer);
    timer = window.setTimeout(lost, SILENCE_MS);
    if (event.lastEventId) address.searchParams.set("after", event.lastEventId);
    if (event.type !== "ping") retry = FIRST_RETRY_MS;
    say();
    if (event.type === "end") {
      ended = true;
      close();
    }
    handlers[event.type]?.(JSON.parse(event.data));
  }

  async function lost() {
    close();
    timer = window.setTimeout(open, retry);
    retry = Math.min(2 * retry, LAST_RETRY_MS);
    const failed = source;
    const signedOut = navigator.onLine && (await isSignedOut());
    if (source !== failed && source?.readyState === EventSource.OPEN) return;
    const signIn = element("a", { className: "button", href: `/signin?next=${encodeURIComponent(location.pathname)}` }, "Sign in");
    if (signedOut) say("Your session has ended.", signIn);
    else say("The connection is lost, so this page may be out of date. Reconnecting…");
  }

  document.addEventListener("visibilitychange", open);
  window.addEventListener("online", open);
  window.addEventListener("offline", lost);
  open();
}
