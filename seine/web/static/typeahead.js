// Search as you type, for the search page and the widget: one request at a time, and only the newest answer counts.

const TYPING_PAUSE_MS = 40; // joins a burst of keys, and is too short to notice
const ANSWER_WITHIN_MS = 45_000; // a server's first start takes half a minute
const FIRST_RETRY_MS = 1500;
const LAST_RETRY_MS = 15_000;

/** The server's own reason for not answering. Asking again may help only if the fault was its own. */
export class Refusal extends Error {
  constructor(status, reason) {
    super(reason);
    this.status = status;
    this.mayPass = status === 429 || status >= 500;
  }
}

export class Typeahead {
  #request = new AbortController();
  #timer;
  #retryMs = FIRST_RETRY_MS;

  /** `report` is given a sentence for the reader and the error when a request fails, and "" when one succeeds. */
  constructor(report) {
    this.report = report;
  }

  /** Drop the request under way, and whatever was to follow. */
  cancel() {
    clearTimeout(this.#timer);
    this.#request.abort();
  }

  /** Run `action` once the keys pause, or after `delayMs`, in place of all that is under way. */
  soon(action, delayMs = TYPING_PAUSE_MS) {
    this.cancel();
    this.#timer = setTimeout(action, delayMs);
  }

  /** Pass what `ask(signal)` gives to `show`, unless a newer request has begun. Resolves to whether it did. */
  async run(ask, show) {
    this.cancel();
    const { signal } = (this.#request = new AbortController());
    let answer;
    try {
      answer = await ask(AbortSignal.any([signal, AbortSignal.timeout(ANSWER_WITHIN_MS)]));
    } catch (error) {
      if (!signal.aborted) this.#fail(error, () => this.run(ask, show));
      return false;
    }
    if (signal.aborted) return false;
    this.#retryMs = FIRST_RETRY_MS;
    this.report("");
    show(answer);
    return true;
  }

  #fail(error, retry) {
    const isRefusal = error instanceof Refusal;
    if (isRefusal && !error.mayPass) return this.report(error.message, error);
    this.report(`${isRefusal ? error.message : "The server does not answer."} Trying again…`, error);
    this.soon(retry, this.#retryMs);
    this.#retryMs = Math.min(2 * this.#retryMs, LAST_RETRY_MS);
  }
}

/** Whether a key belongs to an input method. Safari ends the composition before it sends that Enter. */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

/** Ctrl-K or ⌘K, also on a keyboard without Latin letters. */
export function isSearchShortcut(event) {
  const isK = /^[ -~]$/.test(event.key) ? event.key.toLowerCase() === "k" : event.code === "KeyK";
  return isK && (event.ctrlKey || event.metaKey) && !event.altKey && !event.shiftKey;
}

/** Whether a click on a link asks for another tab or window. */
export const opensElsewhere = (event) => event.ctrlKey || event.metaKey || event.shiftKey;

/** Mark an item of a combobox's list as the active one, while focus stays in the box. No item clears the mark. */
export function activate(input, items, active) {
  for (const item of items) item.setAttribute("aria-selected", item === active);
  if (active) input.setAttribute("aria-activedescendant", active.id);
  else input.removeAttribute("aria-activedescendant");
}
