// Keeps the dashboard current, and sends its orders.

import { fetchPage, swapLive } from "./live.js";

const EVERY_MS = 1000;
const TOLD_FOR_MS = 8000;

const byId = (id) => document.getElementById(id);
let isPressing = false; // a control that is replaced between press and release loses the click
let toldTimer;

async function refresh() {
  try {
    const page = await fetchPage("dashboard");
    if (!isPressing) swapLive(page, { spareSelection: true });
    byId("offline").hidden = true;
  } catch {
    byId("offline").hidden = false;
  }
}

async function keepRefreshing() {
  if (!document.hidden) await refresh();
  setTimeout(keepRefreshing, EVERY_MS);
}

function tell(message, isBad) {
  const told = byId("told");
  told.textContent = message;
  told.classList.toggle("bad", isBad);
  told.hidden = false;
  clearTimeout(toldTimer);
  if (!isBad) toldTimer = setTimeout(() => (told.hidden = true), TOLD_FOR_MS);
}

/** Resolves to whether the server took the order. */
async function order(address, body) {
  byId("told").hidden = true;
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch(address, { method: "POST", headers, body: JSON.stringify(body) });
    if (!response.ok) tell((await response.json()).error, true);
    return response.ok;
  } catch {
    tell("The server does not answer.", true);
    return false;
  }
}

async function lookUp(url) {
  byId("ask").elements.why.value = url;
  byId("explanation").setAttribute("aria-busy", true);
  try {
    const page = await fetchPage(`dashboard?${new URLSearchParams({ why: url })}`);
    byId("explanation").replaceChildren(...page.getElementById("explanation").childNodes);
  } catch {
    byId("explanation").textContent = "The server does not answer.";
  }
  byId("explanation").removeAttribute("aria-busy");
  byId("why").scrollIntoView({ block: "nearest" });
}

byId("seed")?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const host = event.target.elements.Host.value.trim();
  if (!(await order("crawl", { Host: host }))) return;
  event.target.reset();
  tell(`Added ${host}. Its pages become searchable as they arrive.`, false);
});
// Until now the browser would have sent the form itself, which only reloads the page.
byId("add")?.removeAttribute("disabled");

byId("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  lookUp(event.target.elements.why.value);
});

document.addEventListener("click", (event) => {
  const { post, why } = event.target.closest("[data-post], [data-why]")?.dataset ?? {};
  if (post) order(post, {});
  if (why) {
    event.preventDefault();
    lookUp(why);
  }
});

addEventListener("pointerdown", (event) => (isPressing = event.button === 0));
for (const name of ["pointerup", "pointercancel", "blur"]) addEventListener(name, () => (isPressing = false));
setTimeout(keepRefreshing, EVERY_MS);
