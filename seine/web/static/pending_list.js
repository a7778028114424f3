// Brings in a list that the server is still working out.

import { fetchPage } from "./live.js";
import { morph } from "./morph.js";

const EVERY_MS = 2000;

const list = document.getElementById("list");
while (list.hasAttribute("data-behind")) {
  await new Promise((wake) => setTimeout(wake, EVERY_MS));
  const page = document.hidden ? null : await fetchPage(location.href).catch(() => null);
  const fresh = page?.getElementById("list");
  if (fresh) morph(list, fresh);
}
