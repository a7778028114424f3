// Updates a part of the page in place. What has not changed stays, and with it focus, selection and open menus.

const isAlike = (old, fresh) => old.nodeName === fresh.nodeName && (old.id ?? "") === (fresh.id ?? "");

function copyAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

/** Give `old` the content of `fresh`. Children are paired by id, and those without one by their order. */
export function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.data = fresh.data);
  copyAttributes(old, fresh);
  const spare = [...old.childNodes];
  const wanted = [...fresh.childNodes].map((child) => {
    const place = spare.findIndex((each) => isAlike(each, child));
    if (place < 0) return child;
    const [kept] = spare.splice(place, 1);
    morph(kept, child);
    return kept;
  });
  for (const child of spare) child.remove();
  // A node that is moved loses the focus, so the others are moved round the one that has it.
  let next = null;
  for (const child of wanted.reverse()) {
    const isInPlace = child.parentNode === old && child.nextSibling === next;
    if (!isInPlace && !child.contains(document.activeElement)) old.insertBefore(child, next);
    next = child;
  }
}
