// The modal dialog. The browser's own `dialog` keeps focus inside, lies above the page, and gives focus back.

import { forgetAll, pastSearches, remember } from "../static/history.js";
import { isComposing, isSearchShortcut, opensElsewhere, Typeahead } from "../static/typeahead.js";
import { element, icon, isolate } from "./elements.js";
import { Listbox } from "./listbox.js";
import { followTheme, unfollowTheme } from "./theme.js";

const MAX_TYPED_CHARS = 500;
const SLOW_MS = 400;

function summaryOf({ query, total, estimated, relaxed }, typed) {
  if (!total) return `No results for “${typed.trim()}”`;
  if (relaxed) return "No page has all of these words, so here are the closest";
  const pages = `${estimated ? "About " : ""}${total.toLocaleString("en")} ${total === 1 ? "page" : "pages"}`;
  return query.toLowerCase() === typed.toLowerCase() ? pages : `${pages} for “${query}”`;
}

function keyHints() {
  const hint = (meaning, ...keys) => element("span", {}, ...keys.map((key) => element("kbd", {}, key)), meaning);
  const hints = [hint("open", "Enter"), hint("move", "↑", "↓"), hint("close", "Esc")];
  return element("div", { class: "hints", "aria-hidden": true }, ...hints, element("span", {}, "Search by ", element("b", {}, "Seine")));
}

/** By a click on a link of the page's own. Without one, docsify takes it for Back, and scrolls to no section. */
function follow(href) {
  const link = document.body.appendChild(element("a", { href, target: "_self", hidden: "" }));
  link.click();
  link.remove();
}

export class SearchDialog {
  #input = element("input", {
    type: "text",
    inputmode: "search",
    role: "combobox",
    "aria-autocomplete": "list",
    "aria-controls": "list",
    autocomplete: "off",
    autocapitalize: "off",
    autocorrect: "off",
    spellcheck: false,
    enterkeyhint: "go",
    dir: "auto",
    maxlength: MAX_TYPED_CHARS,
  });
  #list = new Listbox(this.#input);
  #status = element("p", { role: "status" });
  #problem = element("p", { role: "alert" });
  #typeahead = new Typeahead((sentence) => this.#report(sentence));
  #answered = null; // the text whose results are shown, and the query that it was taken for
  #opensFirst = false; // Enter came before the results

  constructor(source) {
    this.source = source;
    const close = element("button", { type: "button", class: "cancel" }, "Close");
    const field = element("div", { class: "field" }, element("label", {}, icon("search"), this.#input), close);
    const panel = element("div", { class: "panel" }, field, this.#problem, this.#status, this.#list.node, keyHints());
    this.node = element("dialog", { class: "themed", lang: "en" }, panel);
    this.host = isolate(element("seine-dialog"), this.node);

    close.addEventListener("click", () => this.close());
    this.node.addEventListener("close", () => this.node.open || this.close());
    // A drag that began in the box may end outside the panel.
    this.node.addEventListener("pointerdown", ({ target }) => (this.isPressedOutside = target === this.node));
    this.node.addEventListener("click", (event) => this.#click(event));
    this.node.addEventListener("keydown", (event) => this.#press(event));
    this.#input.addEventListener("input", () => {
      this.#opensFirst = false;
      this.#typeahead.soon(() => this.#search());
    });
    // The page sees no text box here, so its own shortcuts would take the letters.
    for (const type of ["keydown", "keypress", "keyup"]) this.node.addEventListener(type, (event) => event.stopPropagation());
  }

  open(label) {
    if (this.host.isConnected && this.node.open) return;
    this.node.close(); // the page may have removed it while it was open
    this.node.ariaLabel = this.#input.ariaLabel = this.#input.placeholder = label;
    document.body.append(this.host);
    followTheme(this.node);
    this.node.showModal();
    this.#input.select();
    this.#search();
  }

  close() {
    this.#typeahead.cancel();
    this.#opensFirst = false;
    this.node.close();
    unfollowTheme(this.node);
    this.host.remove();
  }

  #report(sentence) {
    if (this.#problem.textContent !== sentence) this.#problem.textContent = sentence;
    if (!sentence) return;
    this.#opensFirst = false;
    this.#status.textContent = "";
    if (this.#answered?.typed !== this.#input.value) this.#list.clear();
  }

  async #search(offset = 0) {
    const typed = this.#input.value;
    if (!typed.trim()) return this.#showHistory();
    const slow = setTimeout(() => this.node.classList.add("waiting"), SLOW_MS);
    await this.#typeahead.run(
      (signal) => this.source.search(typed, offset, signal),
      (results) => this.#showResults(results, typed, offset),
    );
    clearTimeout(slow);
    this.node.classList.remove("waiting");
  }

  #showResults(results, typed, offset) {
    const shown = offset + results.pages.length;
    const onMore = results.pages.length && shown < results.total ? () => this.#search(shown) : null;
    this.#list.showPages(results.pages, (link) => this.source.addressOf(link), { onMore, added: offset > 0 });
    this.#status.textContent = summaryOf(results, typed);
    this.#answered = { typed, query: results.query };
    if (this.#opensFirst) this.#list.active?.click();
    this.#opensFirst = false;
  }

  #showHistory() {
    const searchFor = (text) => {
      this.#input.value = text;
      this.#search();
    };
    this.#typeahead.cancel();
    this.#report("");
    this.#answered = { typed: this.#input.value, query: "" };
    this.#list.showHistory(pastSearches(), searchFor, () => {
      forgetAll();
      this.#showHistory();
    });
    this.#status.textContent = this.#list.node.hidden ? "Results come as you type" : "";
  }

  #press(event) {
    if (isComposing(event)) return;
    if (event.key === "Escape" || isSearchShortcut(event)) this.close();
    else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      this.#input.focus();
      this.#list.move(event.key === "ArrowDown" ? 1 : -1);
    } else if (event.key !== "Enter" || event.target !== this.#input) return;
    else if (this.#answered?.typed !== this.#input.value) this.#opensFirst = true;
    else if (opensElsewhere(event) && this.#list.active?.href) window.open(this.#list.active.href, "_blank", "noopener");
    else this.#list.active?.click();
    event.preventDefault();
  }

  #click(event) {
    if (event.target === this.node && this.isPressedOutside) this.close();
    const link = event.target.closest("a");
    if (!link) return;
    remember(this.#answered.query);
    if (opensElsewhere(event)) return;
    // Left to itself, a link that has left the document may go nowhere.
    event.preventDefault();
    event.stopPropagation();
    this.close();
    const leaving = new CustomEvent("seine:navigate", { cancelable: true, detail: { url: link.href } });
    if (document.dispatchEvent(leaving)) follow(link.href);
  }
}
