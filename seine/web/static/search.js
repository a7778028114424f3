// Results as you type. The address bar always names what is shown, so links, reloads and Back all work.

import { forgetAll, pastSearches, remember } from "./history.js";
import { listenToKeys } from "./keys.js";
import { fetchPage, swapLive } from "./live.js";
import { Options } from "./options.js";

const TYPING_PAUSE_MS = 40; // joins a burst of keys, and is too short to notice
const LOOK_AGAIN_MS = 1500;

const byId = (id) => document.getElementById(id);
const input = byId("q");
const site = byId("site");
const filters = [...byId("search").querySelectorAll("input[type=hidden]")];
const options = new Options(input, byId("options"), choose);

let shown = new URLSearchParams(location.search);
let isDraft = false; // whether the newest entry of the browser's history is still being typed
let request = new AbortController();
let timer;

const ask = (params) => (params.size ? `./?${params}` : "./");

/** Show the page for `shown`. Resolves to whether it did. */
async function load({ quietly = false } = {}) {
  clearTimeout(timer);
  request.abort();
  const { signal } = (request = new AbortController());
  if (!quietly) byId("answer").setAttribute("aria-busy", true);
  try {
    const page = await fetchPage(ask(shown), signal);
    if (quietly && isSame(page)) page.getElementById("took")?.replaceWith(byId("took").cloneNode(true));
    swapLive(page, { spareSelection: quietly });
    document.title = page.title;
  } catch {
    if (signal.aborted) return false;
    byId("offline").hidden = false;
    timer = setTimeout(load, LOOK_AGAIN_MS);
    return false;
  }
  byId("offline").hidden = true;
  byId("announcer").textContent = document.querySelector("[data-announce]")?.textContent ?? "";
  if (!quietly) offerOptions();
  lookAgainIfUnsettled();
  return true;
}

function isSame(page) {
  const summary = (source) => source.querySelector("[data-announce]")?.textContent;
  return summary(page) === summary(document);
}

/** While the server starts or the crawl runs, results come in by themselves, but not under the reader's hand. */
function lookAgainIfUnsettled() {
  if (!("unsettled" in byId("answer").dataset)) return;
  timer = setTimeout(() => {
    if (document.hidden || document.querySelector(".hit:hover, .hit:focus-within, .dates:focus-within")) lookAgainIfUnsettled();
    else load({ quietly: true });
  }, LOOK_AGAIN_MS);
}

function offerOptions() {
  const isEmpty = !input.value.trim();
  if (isEmpty) options.showHistory(pastSearches());
  else if (shown.has("typing")) options.showCompletions(JSON.parse(byId("answer").dataset.completions), input.value);
  else options.close();
  byId("forget").hidden = !(isEmpty && options.isOpen);
}

function fillForm() {
  const query = shown.get("q") ?? "";
  if (input.value !== query) input.value = query;
  for (const filter of filters) {
    filter.value = shown.get(filter.name) ?? "";
    filter.disabled = !filter.value;
  }
  input.placeholder = site.value ? `Search ${site.value}` : "Type to search";
  byId("finder").classList.toggle("at-home", !query.trim());
  byId("finder").classList.toggle("typing", shown.has("typing"));
}

function go(params, { draft = false } = {}) {
  shown = new URLSearchParams([...params].filter(([, value]) => value));
  const address = new URL(ask(shown), location.href).href;
  if (address !== location.href) history[isDraft ? "replaceState" : "pushState"](null, "", address);
  isDraft = draft;
  fillForm();
  return load();
}

/** An empty box shows only the site as chosen, so it keeps no other filter. */
function chosenFilters(hasQuery = true) {
  return Object.fromEntries((hasQuery ? filters : [site]).map(({ name, value }) => [name, value]));
}

function choose(query) {
  options.close();
  remember(query);
  go(new URLSearchParams({ q: query, ...chosenFilters() }));
}

function type() {
  const typing = input.value.trim() ? "1" : "";
  go(new URLSearchParams({ q: input.value, ...chosenFilters(typing), typing }), { draft: true });
}

function clear() {
  input.value = "";
  input.focus();
  type();
}

input.addEventListener("input", () => {
  clearTimeout(timer);
  request.abort();
  options.highlight(-1);
  timer = setTimeout(type, TYPING_PAUSE_MS);
});

byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  choose(input.value);
  if (matchMedia("(hover: none)").matches) input.blur(); // puts a phone's keyboard away
});

byId("clear").addEventListener("click", clear);

byId("forget").addEventListener("click", () => {
  forgetAll();
  offerOptions();
  input.focus();
});

document.addEventListener("click", async (event) => {
  if (event.target.closest(".hit a")) remember(byId("answer").dataset.query);
  const link = event.target.closest("a[data-swap]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const isPaging = link.closest(".paging");
  isDraft = false;
  if (!(await go(new URL(link.href).searchParams))) return;
  if (isPaging) document.querySelector(".target")?.focus({ preventScroll: true });
  if (!input.value) input.focus();
  scrollTo(0, 0);
});

addEventListener("popstate", () => {
  shown = new URLSearchParams(location.search);
  isDraft = false;
  fillForm();
  load();
});

listenToKeys({ input, options, choose, clear });
if (input.value !== input.defaultValue) type(); // typed before this script came
else {
  fillForm();
  offerOptions();
  lookAgainIfUnsettled();
}
