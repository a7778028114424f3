// Past searches, newest first. They stay in this browser.

const KEY = "seine-history-1";
const KEPT = 12;

export function pastSearches() {
  try {
    return JSON.parse(localStorage.getItem(KEY) ?? "[]").filter((query) => typeof query === "string");
  } catch {
    return []; // storage is switched off
  }
}

function save(queries) {
  try {
    if (queries.length) localStorage.setItem(KEY, JSON.stringify(queries));
    else localStorage.removeItem(KEY);
  } catch {
    // Search works without a history.
  }
}

export function remember(text) {
  const query = text.trim();
  if (query) save([query, ...pastSearches().filter((past) => past !== query)].slice(0, KEPT));
}

export function forgetAll() {
  save([]);
}
