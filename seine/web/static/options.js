// The row of options under the search box: the listbox of an ARIA combobox. Focus stays in the box.

import { activate } from "./typeahead.js";

const SVG = "http://www.w3.org/2000/svg";

function clock() {
  const icon = document.createElementNS(SVG, "svg");
  icon.setAttribute("class", "icon");
  icon.setAttribute("aria-hidden", "true");
  icon.appendChild(document.createElementNS(SVG, "use")).setAttribute("href", "#icon-clock");
  return icon;
}

/** Completions differ only in their last word, so that is all they show, with the new letters in bold. */
function completion(text, typed) {
  const start = typed.search(/[\p{L}\p{N}_]*$/u);
  const label = document.createElement("span");
  label.append(`${start ? "… " : ""}${text.slice(start, typed.length)}`);
  label.appendChild(document.createElement("b")).textContent = text.slice(typed.length);
  return [label];
}

function pastSearch(text) {
  const label = document.createElement("span");
  label.textContent = text;
  return [clock(), label];
}

export class Options {
  #texts = [];
  #active = -1;

  constructor(input, list, onChoose) {
    this.input = input;
    this.list = list;
    list.addEventListener("mousedown", (event) => event.preventDefault());
    list.addEventListener("click", (event) => {
      const item = event.target.closest("li");
      if (item) onChoose(item.getAttribute("aria-label"));
    });
  }

  get isOpen() {
    return this.#texts.length > 0;
  }

  /** The text of the highlighted option, if there is one. */
  get active() {
    return this.#texts[this.#active];
  }

  showCompletions(texts, typed) {
    this.#show(texts, "Completions", (text) => completion(text, typed));
  }

  showHistory(texts) {
    this.#show(texts, "Recent searches", pastSearch);
  }

  close() {
    this.showCompletions([], "");
  }

  /** Move the highlight, around the ends. */
  move(step) {
    this.highlight((this.#active + step + this.#texts.length) % this.#texts.length);
  }

  /** -1 highlights nothing. */
  highlight(index) {
    this.#active = index;
    const items = [...this.list.children];
    activate(this.input, items, items[index]);
    items[index]?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  #show(texts, name, content) {
    const items = texts.map((text, number) => {
      const item = document.createElement("li");
      item.id = `option-${number}`;
      item.setAttribute("role", "option");
      item.setAttribute("aria-label", text);
      item.append(...content(text));
      return item;
    });
    this.#texts = texts;
    this.list.replaceChildren(...items);
    this.list.setAttribute("aria-label", name);
    this.list.hidden = !this.isOpen;
    this.input.setAttribute("aria-expanded", this.isOpen);
    this.highlight(-1);
  }
}
