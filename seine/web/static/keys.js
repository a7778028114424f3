// The keyboard follows the layout: down leads from the box to the row of options, and on through the results.

import { isComposing, isSearchShortcut } from "./typeahead.js";

const targets = () => [...document.querySelectorAll("#answer .target")];

function focusBox(input) {
  input.focus();
  input.select();
}

/** Each returns whether it used the key. */
function inBox(key, { options, choose, clear }) {
  const isChoosing = options.active !== undefined;
  if (key === "ArrowDown" && options.isOpen && !isChoosing) options.highlight(0);
  else if (key === "ArrowDown") {
    options.highlight(-1);
    targets()[0]?.focus();
  } else if (key === "ArrowUp" && isChoosing) options.highlight(-1);
  else if (key === "ArrowRight" && isChoosing) options.move(1);
  else if (key === "ArrowLeft" && isChoosing) options.move(-1);
  else if (key === "Enter" && isChoosing) choose(options.active);
  else if (key === "Escape" && options.isOpen && options.input.value) options.close();
  else if (key === "Escape") clear();
  else return false;
  return true;
}

function elsewhere(key, { input }) {
  const links = targets();
  const place = links.indexOf(document.activeElement);
  if (key === "/" || key === "Escape") focusBox(input);
  else if (key === "?") document.getElementById("help").togglePopover();
  else if (key === "ArrowDown" && place >= 0 && place < links.length - 1) links[place + 1].focus();
  else if (key === "ArrowDown" && place < 0 && links.length && scrollY === 0) links[0].focus();
  else if (key === "ArrowUp" && place >= 0) (links[place - 1] ?? input).focus();
  else return false;
  return true;
}

export function listenToKeys(page) {
  document.addEventListener("keydown", (event) => {
    const isHelpOpen = document.getElementById("help").matches(":popover-open");
    if (isComposing(event) || event.altKey || (isHelpOpen && event.key === "Escape")) return;
    if (event.ctrlKey || event.metaKey) {
      if (!isSearchShortcut(event)) return;
      focusBox(page.input);
    } else if (!(event.target === page.input ? inBox : elsewhere)(event.key, page)) return;
    event.preventDefault();
  });
}
