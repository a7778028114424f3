// Seine's search widget: the tag's set-up, the button and the shortcut. The server joins these modules as /widget.js.

import { isComposing, isSearchShortcut } from "../static/typeahead.js";
import { SearchDialog } from "./dialog.js";
import { element, icon, isolate } from "./elements.js";
import { Source } from "./source.js";
import { followTheme, unfollowTheme, watchTheme } from "./theme.js";

const BUTTON_TAG = "seine-search";
const OWN_BUTTON = "[data-seine-open]";
const script = document.currentScript ?? document.querySelector("script[src*='/widget.js']"); // the second, for a module

const labelOf = () => script.dataset.label || "Search";
let dialog;

function openDialog() {
  (dialog ??= new SearchDialog(new Source(script))).open(labelOf());
}

class SearchButton extends HTMLElement {
  #button;

  connectedCallback() {
    if (!this.#button) {
      const isApple = /Mac|iP/.test(navigator.platform);
      const keys = element("kbd", { "aria-hidden": true }, isApple ? "⌘K" : "Ctrl K");
      const attributes = { type: "button", class: "themed opener", part: "button", "aria-haspopup": "dialog" };
      this.#button = element("button", attributes, icon("search"), element("span", {}, labelOf()), keys);
      this.#button.ariaKeyShortcuts = isApple ? "Meta+K" : "Control+K";
      this.#button.addEventListener("click", openDialog);
      isolate(this, this.#button);
    }
    followTheme(this.#button);
  }

  disconnectedCallback() {
    unfollowTheme(this.#button);
  }
}

/** A page with no button of its own gets one in a corner. A single-page application may gain or lose one at any time. */
function keepAButton() {
  let isDue = false;
  const check = () => {
    isDue = false;
    const floating = document.querySelector(`${BUTTON_TAG}[floating]`);
    if (document.querySelector(`${BUTTON_TAG}:not([floating]), ${OWN_BUTTON}`)) floating?.remove();
    else if (!floating) document.body?.append(element(BUTTON_TAG, { floating: "" }));
  };
  new MutationObserver(() => {
    if (!isDue) setTimeout(check, 200);
    isDue = true;
  }).observe(document.documentElement, { childList: true, subtree: true });
  check();
}

function start() {
  if (customElements.get(BUTTON_TAG)) return; // the tag came twice, and the first one counts
  watchTheme(() => script.dataset.theme);
  customElements.define(BUTTON_TAG, SearchButton);
  keepAButton();
  addEventListener("keydown", (event) => {
    if (event.defaultPrevented || isComposing(event) || !isSearchShortcut(event)) return;
    event.preventDefault();
    openDialog();
  });
  addEventListener("click", (event) => {
    if (!event.target.closest?.(OWN_BUTTON)) return;
    event.preventDefault();
    openDialog();
  });
  for (const type of ["popstate", "pagehide"]) addEventListener(type, () => dialog?.close());
}

if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
else start();
