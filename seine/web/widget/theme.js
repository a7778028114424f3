// Dark mode. Sites switch it by a class, an attribute, a style sheet or the system, so the page's colours decide.

const themed = new Set();
let forced = () => "";
let isDue = false;

/** Lightness from 0 to 1, and opacity. The browser converts from whatever notation the page uses. */
function measure(colour, probe) {
  probe.style.outlineColor = `color-mix(in srgb, ${colour}, ${colour})`;
  const [red, green, blue, opacity = 1] = getComputedStyle(probe).outlineColor.match(/[\d.]+(e-?\d+)?/g)?.map(Number) ?? [];
  probe.style.outlineColor = "";
  return [0.3 * red + 0.59 * green + 0.11 * blue, opacity];
}

function pageIsDark(probe) {
  const layers = [document.body, document.documentElement].map((each) => getComputedStyle(each));
  const background = layers.map((style) => measure(style.backgroundColor, probe)).find(([, opacity]) => opacity > 0.5);
  return background ? background[0] < 0.5 : measure(layers[0].color, probe)[0] > 0.5;
}

function applyTheme() {
  isDue = false;
  const [probe] = themed;
  if (!probe?.isConnected) return;
  const theme = ["light", "dark"].includes(forced()) ? forced() : pageIsDark(probe) ? "dark" : "light";
  for (const part of themed) part.dataset.theme = theme;
}

function applyThemeSoon() {
  if (!isDue) requestAnimationFrame(applyTheme);
  isDue = true;
}

/** Keep `data-theme` of an element in step with the page, until `unfollowTheme`. */
export function followTheme(part) {
  themed.add(part);
  applyTheme();
}

export function unfollowTheme(part) {
  themed.delete(part);
}

/** `chosen` gives the theme that the tag asks for, if any. */
export function watchTheme(chosen) {
  forced = chosen;
  const observer = new MutationObserver(() => {
    if (document.body) observer.observe(document.body, { attributes: true }); // it may be a new one
    applyThemeSoon();
  });
  observer.observe(document.documentElement, { attributes: true, childList: true });
  observer.observe(document.head, { attributes: true, childList: true, subtree: true });
  observer.observe(document.body, { attributes: true });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", applyThemeSoon);
  document.addEventListener("load", (event) => event.target.localName === "link" && applyThemeSoon(), true);
  document.addEventListener("transitionend", (event) => event.target.contains(document.body) && applyThemeSoon());
}
