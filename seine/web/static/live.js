// The server renders every page. Scripts fetch one again and swap in the parts that changed.

// A request that is refused during Sign out must not turn the browser from where that leads.
let isLeaving = false;
addEventListener("submit", (event) => (isLeaving = event.target.method === "post" && !event.defaultPrevented));

/** The page at an address. Rejects if the server is away; loads the sign-in form if the token is needed. */
export async function fetchPage(address, signal) {
  const response = await fetch(address, { signal, headers: { Accept: "text/html" } });
  if (response.status === 401 && !isLeaving) location.assign(address);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** What tells a control from the others, and is the same when its page is rendered again. */
export function identityOf(control) {
  const purpose = control.getAttribute("href") ?? (control.name ? `${control.name}=${control.value}` : control.textContent);
  return control.id || [control.parentElement.className, control.localName, control.className, control.rel, purpose].join();
}

export function controlIn(part, identity) {
  return [...part.querySelectorAll("a, button, input, select, summary")].find((control) => identityOf(control) === identity);
}

/** Replace an element with its namesake from another page. Keyboard focus stays on the same control. */
function swap(id, page) {
  const old = document.getElementById(id);
  const fresh = page.getElementById(id);
  if (!fresh) throw new Error(`the answer has no #${id}`);
  if (old.isEqualNode(fresh)) return;
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  old.replaceWith(fresh);
  if (focused) controlIn(fresh, identityOf(focused))?.focus({ preventScroll: true });
}

/** Swap every part that is marked as live, but for one in which the reader is selecting text. */
export function swapLive(page, { spareSelection = false } = {}) {
  const selection = getSelection();
  for (const part of document.querySelectorAll("[data-live]")) {
    const isSelected = !selection.isCollapsed && part.contains(selection.anchorNode);
    if (!(spareSelection && isSelected)) swap(part.id, page);
  }
}
