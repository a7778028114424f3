// The dialog's list: results in a group for each page, or past searches. Focus stays in the box.

import { activate } from "../static/typeahead.js";
import { element, icon } from "./elements.js";

const marked = (pieces) => pieces.map(([text, isMatch]) => (isMatch ? element("mark", {}, text) : text));

export class Listbox {
  node = element("div", { id: "list", role: "listbox", "aria-label": "Results", tabindex: -1 });
  #serial = 0;

  constructor(input) {
    this.input = input;
    this.node.addEventListener("mousedown", (event) => event.button || event.preventDefault());
    // Not `pointerover`, which also comes when the list scrolls under a resting pointer.
    this.node.addEventListener("pointermove", ({ target, movementX, movementY }) => {
      const option = target.closest("[role=option]");
      if (option && (movementX || movementY)) activate(input, this.options, option);
    });
  }

  get options() {
    return [...this.node.querySelectorAll("[role=option]")];
  }

  get active() {
    return this.node.querySelector("[aria-selected=true]");
  }

  /** Around the ends. */
  move(step) {
    const { options } = this;
    const place = options.indexOf(this.active);
    const option = options.at(place < 0 ? Math.min(step, 0) : (place + step) % options.length);
    activate(this.input, options, option);
    option?.scrollIntoView({ block: "nearest" });
  }

  /** With `onMore`, a last option asks for more. Results that are `added` follow those that are there. */
  showPages(pages, addressOf, { onMore, added }) {
    const groups = pages.map(({ title, sections }) => {
      const options = sections.map(({ heading, link, snippet }, number) => {
        const text = [element("b", { dir: "auto" }, ...marked(heading))];
        if (snippet.some(([piece]) => piece)) text.push(element("small", { dir: "auto" }, ...marked(snippet)));
        const kind = number ? "branch" : link.includes("#") ? "section" : "page";
        return this.#option("a", { href: addressOf(link) }, kind, text);
      });
      return this.#group(title, options);
    });
    const kept = added ? [...this.node.querySelectorAll("[role=group]")] : [];
    const more = onMore ? [this.#action("more", "More results", onMore)] : [];
    this.#show([...kept, ...groups, ...more], groups[0]?.querySelector("a"), added);
  }

  showHistory(queries, onChoose, onForget) {
    const options = queries.map((query) => this.#action("clock", query, () => onChoose(query)));
    this.#show(queries.length ? [this.#group("Recent searches", options), this.#action("close", "Clear history", onForget)] : []);
  }

  clear() {
    this.#show([]);
  }

  #show(children, active, added) {
    const { scrollTop } = this.node;
    this.node.replaceChildren(...children);
    this.node.hidden = !children.length;
    this.node.scrollTop = added ? scrollTop : 0;
    this.input.setAttribute("aria-expanded", children.length > 0);
    activate(this.input, this.options, active);
    if (added) active?.scrollIntoView({ block: "nearest" });
  }

  #group(title, options) {
    const label = element("div", { class: "title", dir: "auto", "aria-hidden": true }, title);
    return element("div", { role: "group", "aria-label": title }, label, ...options);
  }

  #action(kind, text, onChoose) {
    const option = this.#option("div", {}, kind, [element("b", { dir: "auto" }, text)]);
    option.addEventListener("click", onChoose);
    return option;
  }

  #option(name, attributes, kind, text) {
    const all = { ...attributes, id: `option-${this.#serial++}`, role: "option", class: kind, tabindex: -1 };
    return element(name, all, icon(kind), element("span", {}, ...text), icon("enter"));
  }
}
