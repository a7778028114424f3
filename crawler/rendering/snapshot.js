// A live document as HTML, with its shadow trees and its frames in their places.
(live) => {
  const inert = document.implementation.createHTMLDocument(); // where copies load and run nothing
  const KEY = Symbol.for("seine"); // settling.js
  const PLACEHOLDER = /^\s*(loading|please wait)[\s.…]*$/i;
  const main = window.parent === window ? live : null; // any other document's addresses are made absolute
  const foreignFrames = [];
  let hasText = false;
  let isWaiting = false;

  function childrenOf(node) {
    const root = node.shadowRoot ?? node.ownerDocument.defaultView?.[KEY]?.shadowRootOf(node);
    if (root) return root.childNodes;
    const assigned = node.localName === "slot" ? node.assignedNodes?.() : null;
    return assigned?.length ? assigned : node.childNodes;
  }

  function framed(frame) {
    const inner = frame.contentDocument;
    if (!inner) {
      const mark = inert.createComment(`frame ${foreignFrames.push(frame.src) - 1}`);
      return [mark, inert.importNode(frame)];
    }
    if (!inner.body || inner.querySelector("meta[name=robots i][content*=noindex i]")) return [];
    const box = inert.createElement("div");
    box.append(...copiesOf(inner.body));
    return [box];
  }

  function copiesOf(parent) {
    const copies = [];
    for (const node of childrenOf(parent)) {
      const name = node.localName;
      if (name === "noscript" || node.nodeType === Node.COMMENT_NODE) continue;
      if (name === "iframe" || name === "frame") copies.push(...framed(node));
      else copies.push(copyOf(node));
    }
    return copies;
  }

  function copyOf(node) {
    const name = node.localName;
    const isOpaque = !name || ["script", "style", "template", "title"].includes(name);
    const copy = name === "frameset" ? inert.createElement("body") : inert.importNode(node, isOpaque);
    if (node.nodeType === Node.TEXT_NODE && node.data.trim()) {
      if (PLACEHOLDER.test(node.data)) isWaiting = true;
      else hasText = true;
    } else if (name === "style" && !node.textContent && node.sheet) {
      copy.textContent = Array.from(node.sheet.cssRules, (rule) => rule.cssText).join("\n");
    } else if (name === "meta" && (node.hasAttribute("charset") || /content-type/i.test(node.httpEquiv))) {
      copy.getAttributeNames().forEach((attribute) => copy.removeAttribute(attribute));
      copy.setAttribute("charset", "utf-8");
    } else if (!isOpaque) {
      for (const attribute of node.ownerDocument === main ? [] : ["href", "src"]) {
        if (typeof node[attribute] === "string" && node[attribute]) copy.setAttribute(attribute, node[attribute]);
      }
      for (const child of copiesOf(node)) copy.append(child);
    }
    return copy;
  }

  const html = main ? copyOf(live.documentElement).outerHTML : framed({ contentDocument: live })[0]?.outerHTML;
  return { html: html ?? "", foreignFrames, isBlank: !hasText, isUnfinished: isWaiting || !hasText };
}
