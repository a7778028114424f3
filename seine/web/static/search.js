// Results as you type. The address bar always names what is shown, so links, reloads and Back all work.

import { forgetAll, pastSearches, remember } from "./history.js";
import { listenToKeys } from "./keys.js";
import { controlIn, fetchPage, identityOf, swapLive } from "./live.js";
import { Options } from "./options.js";
import { opensElsewhere, Refusal, Typeahead } from "./typeahead.js";

const LOOK_AGAIN_MS = 1500;

const byId = (id) => document.getElementById(id);
const input = byId("q");
const site = byId("site");
const filters = [...byId("search").querySelectorAll("input[type=hidden]")];
const options = new Options(input, byId("options"), choose);
const typeahead = new Typeahead(report);

let shown = new URLSearchParams(location.search);
let isDraft = false; // whether the newest entry of the browser's history is still being typed

const ask = (params) => (params.size ? `./?${params}` : "./");

function report(sentence) {
  const words = byId("failure").lastElementChild;
  byId("failure").hidden = !sentence;
  if (words.textContent !== sentence) words.textContent = sentence;
}

async function fetchAnswer(params, signal) {
  const page = await fetchPage(ask(params), signal);
  if (page.getElementById("answer")) return page;
  const refusal = page.getElementById("refusal");
  throw refusal ? new Refusal(Number(refusal.dataset.status), refusal.textContent) : new Error("a proxy answered");
}

/** Show the page for `shown`, and call `then`. Only a search that `isNew` counts as one that the reader made. */
function load({ quietly = false, isNew = false, then } = {}) {
  const params = new URLSearchParams([...shown, ...(isNew ? [] : [["again", 1]])]);
  if (!quietly) byId("answer").setAttribute("aria-busy", true);
  const show = (page) => {
    const hadFocus = byId("answer").contains(document.activeElement);
    if (quietly && isSame(page)) page.getElementById("took")?.replaceWith(byId("took").cloneNode(true));
    swapLive(page, { spareSelection: quietly });
    if (hadFocus && document.activeElement === document.body) focusResults();
    document.title = page.title;
    byId("announcer").textContent = document.querySelector("[data-announce]")?.textContent ?? "";
    if (!quietly) offerOptions();
    lookAgainIfUnsettled();
    then?.();
  };
  typeahead.run((signal) => fetchAnswer(params, signal), show);
}

function focusResults() {
  (document.querySelector(".target") ?? input).focus({ preventScroll: true });
}

/** Note in the browser's history by which control the reader leaves this entry, so that Back returns to it. */
function noteFocus(control) {
  history.replaceState({ focus: identityOf(control) }, "");
}

function restoreFocus() {
  if (history.state?.focus) controlIn(byId("finder"), history.state.focus)?.focus();
}

function isSame(page) {
  const summary = (source) => source.querySelector("[data-announce]")?.textContent;
  return summary(page) === summary(document);
}

/** While the server starts or the crawl runs, results come in by themselves, but not under the reader's hand. */
function lookAgainIfUnsettled() {
  if (!("unsettled" in byId("answer").dataset)) return;
  typeahead.soon(() => {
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

function go(params, { draft = false, ...manner } = {}) {
  shown = new URLSearchParams([...params].filter(([, value]) => value));
  const address = new URL(ask(shown), location.href).href;
  if (address !== location.href) history[isDraft ? "replaceState" : "pushState"](null, "", address);
  isDraft = draft;
  fillForm();
  load(manner);
}

/** An empty box shows only the site as chosen, so it keeps no other filter. */
function chosenFilters(hasQuery = true) {
  return Object.fromEntries((hasQuery ? filters : [site]).map(({ name, value }) => [name, value]));
}

function choose(query) {
  noteFocus(input);
  options.close();
  remember(query);
  go(new URLSearchParams({ q: query, ...chosenFilters() }), { isNew: query !== shown.get("q") });
}

function type() {
  if (!isDraft) noteFocus(input);
  const typing = input.value.trim() ? "1" : "";
  go(new URLSearchParams({ q: input.value, ...chosenFilters(typing), typing }), { draft: true, isNew: true });
}

function clear() {
  input.value = "";
  input.focus();
  type();
}

input.addEventListener("input", () => {
  options.highlight(-1);
  typeahead.soon(type);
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

document.addEventListener("click", (event) => {
  const link = event.target.closest("#answer a");
  if (!link) return;
  if (link.closest(".hit")) remember(byId("answer").dataset.query);
  noteFocus(link);
  if (!("swap" in link.dataset) || opensElsewhere(event)) return;
  event.preventDefault();
  const isPaging = link.closest(".paging");
  const then = () => {
    if (isPaging) focusResults();
    if (!input.value) input.focus();
    scrollTo(0, 0);
  };
  isDraft = false;
  go(new URL(link.href).searchParams, { then });
});

addEventListener("popstate", () => {
  shown = new URLSearchParams(location.search);
  isDraft = false;
  fillForm();
  load({ then: restoreFocus });
});

listenToKeys({ input, options, choose, clear });
if (input.value !== input.defaultValue) type(); // typed before this script came
else {
  restoreFocus();
  fillForm();
  offerOptions();
  lookAgainIfUnsettled();
}
