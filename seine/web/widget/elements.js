// Building elements. No text is ever parsed as markup, so a page's text stays text, and Trusted Types are content.

import styles from "./styles.css" with { type: "css" };

const ICONS = {
  search: "M17.5 11a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0M16 16l4.5 4.5",
  page: "M6 3.5h8l4 4v13H6zM9.5 12h5M9.5 16h5",
  section: "M10 4L8 20M16 4l-2 16M5 9h15M4 15h15",
  branch: "M9 3v7a4 4 0 0 0 4 4h7",
  clock: "M20.5 12a8.5 8.5 0 1 1-17 0 8.5 8.5 0 0 1 17 0M12 7.5V12l3 2",
  more: "M6 9.5l6 6 6-6",
  close: "M6.5 6.5l11 11M17.5 6.5l-11 11",
  enter: "M19 5v6a3 3 0 0 1-3 3H5M9 10l-4 4 4 4",
};

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const element = (name, attributes = {}, ...children) => filled(document.createElement(name), attributes, children);

export function icon(name) {
  const shape = (tag, attributes, ...children) => filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
  return shape("svg", { class: `icon ${name}`, viewBox: "0 0 24 24", "aria-hidden": true }, shape("path", { d: ICONS[name] }));
}

/** Give `host` a shadow tree with our styles. A constructed sheet needs no `style-src`. */
export function isolate(host, content) {
  const root = host.attachShadow({ mode: "open" });
  root.adoptedStyleSheets = [styles];
  root.append(content);
  return host;
}
