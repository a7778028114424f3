// Where results come from: the server that the tag names, under the limits that the tag sets.

import { Refusal } from "../static/typeahead.js";

const PAGES_AT_ONCE = 8;

export class Source {
  constructor(tag) {
    this.tag = tag;
    this.root = new URL(".", tag.src); // a proxy may have put the server under a path
  }

  /** Read at each search, since a single-page application may change the tag or its own language. */
  #limits() {
    // The server cannot tell a page of its own origin from its search page, so that one limits itself.
    const { site = this.root.origin === location.origin ? location.host : "", path = "", lang = "" } = this.tag.dataset;
    return {
      site: site + (path && `/${path.replace(/^\//, "")}`),
      lang: lang === "auto" ? document.documentElement.lang.split("-")[0] : lang,
    };
  }

  async search(q, offset, signal) {
    const fields = new URLSearchParams({ q, ...this.#limits(), offset, limit: PAGES_AT_ONCE });
    const response = await fetch(new URL(`api/instant?${fields}`, this.root), { signal, referrerPolicy: "no-referrer" });
    if (response.ok) return response.json();
    const { error = "search is not available" } = await response.json().catch(() => ({})); // a proxy's own page
    const reason = response.status === 401 ? "this search is private" : error;
    const sentence = /^https?:/.test(reason) ? reason : reason[0].toUpperCase() + reason.slice(1);
    throw new Refusal(response.status, `${sentence}.`);
  }

  /** The server gives only web addresses, and its own relative ones. */
  addressOf(link) {
    return new URL(link, this.root).href;
  }
}
