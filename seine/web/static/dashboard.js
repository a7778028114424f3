// Keeps the dashboard current, and sends its orders.

import { fetchPage } from "./live.js";
import { morph } from "./morph.js";

const EVERY_MS = 1000;
const FROZEN_AFTER_MS = 5000;
const ANSWER_WITHIN_MS = 30_000;
const TOLD_FOR_MS = 10_000;

const byId = (id) => document.getElementById(id);
const view = new URLSearchParams(location.search); // which sites are shown
view.delete("why");
let isPressing = false; // a control that moves between press and release loses the click
let isOrderLost = false;
let asked = 0;
let shown = 0;
let toldTimer;

function show(page) {
  const selection = getSelection();
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    const isSelected = !selection.isCollapsed && part.contains(selection.anchorNode);
    // A busy server leaves out the table of sites, and the last one is better than none.
    const isLacking = fresh.hasAttribute("data-pending") && !part.hasAttribute("data-pending");
    if (!isSelected && !isLacking) morph(part, fresh);
  }
}

async function update() {
  const number = ++asked;
  const warn = () => number > shown && (byId("offline").hidden = false);
  const warning = setTimeout(warn, FROZEN_AFTER_MS); // a late answer still counts
  try {
    const page = await fetchPage(`dashboard?${view}`, AbortSignal.timeout(ANSWER_WITHIN_MS));
    if (!page.getElementById("sites")) throw new Error("that is not the dashboard");
    if (number > shown && !isPressing) show(page);
    shown = Math.max(shown, number);
    byId("offline").hidden = true;
    if (isOrderLost) tell("The server is back. If the page does not show your last order, give it again.");
  } catch {
    warn();
  }
  clearTimeout(warning);
}

async function keepUpdating() {
  if (!document.hidden) await update();
  setTimeout(keepUpdating, EVERY_MS);
}

function tell(message, isBad = false) {
  const told = byId("told");
  told.textContent = message;
  told.classList.toggle("bad", isBad);
  told.hidden = !message;
  isOrderLost = false;
  clearTimeout(toldTimer);
  if (!isBad) toldTimer = setTimeout(() => (told.hidden = true), TOLD_FOR_MS);
}

/** Resolves to whether the server took the order. */
async function order(address, body) {
  tell("");
  try {
    const headers = { "Content-Type": "application/json" };
    const signal = AbortSignal.timeout(ANSWER_WITHIN_MS);
    const response = await fetch(address, { method: "POST", headers, body: JSON.stringify(body), signal });
    const { error, message } = await response.json();
    tell(error ?? message ?? "", !response.ok);
    update();
    return response.ok;
  } catch {
    tell("The server did not answer that order.", true);
    isOrderLost = true;
    return false;
  }
}

/** Resolves to whether the reader agrees. */
function confirmed({ question, consequence, verb }) {
  const dialog = byId("confirm");
  byId("question").textContent = question;
  byId("consequence").textContent = consequence;
  byId("agree").textContent = verb;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((answer) => (dialog.onclose = () => answer(dialog.returnValue === "yes")));
}

function closeMenus(but) {
  for (const menu of document.querySelectorAll("details[open]")) {
    if (menu === but) continue;
    if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
    menu.open = false;
  }
}

async function lookUp(url) {
  byId("explanation").setAttribute("aria-busy", true);
  try {
    const page = await fetchPage(`dashboard?${new URLSearchParams({ why: url })}`);
    byId("explanation").replaceChildren(...page.getElementById("explanation").childNodes);
  } catch {
    byId("explanation").textContent = "The server did not answer. Look it up again.";
  }
  byId("explanation").removeAttribute("aria-busy");
  byId("why").scrollIntoView({ block: "nearest" });
}

byId("seed")?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const box = event.target.elements.Host;
  const typed = box.value;
  if (!(await order("crawl", { Host: typed.trim() }))) return;
  if (box.value === typed) box.value = "";
  tell(`Asking for ${typed.trim()}. Its row below shows what comes of it.`);
});
// Until now the browser would have sent the form itself, which only reloads the page.
byId("add")?.removeAttribute("disabled");

byId("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  lookUp(event.target.elements.why.value);
});

byId("find").addEventListener("submit", (event) => event.preventDefault());
byId("find").addEventListener("input", (event) => {
  view.set("q", event.target.value);
  view.delete("offset");
  history.replaceState(null, "", `?${view}`);
  update();
});

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-post]");
  closeMenus(button ? null : event.target.closest("details"));
  if (!button) return;
  const { post, site, seed, ...asking } = button.dataset;
  if (!asking.question || (await confirmed(asking))) order(post, { site, seed });
});

addEventListener("keydown", (event) => event.key === "Escape" && closeMenus());
addEventListener("pointerdown", (event) => (isPressing = event.button === 0));
for (const name of ["pointerup", "pointercancel", "blur"]) addEventListener(name, () => (isPressing = false));
setTimeout(keepUpdating, EVERY_MS);
