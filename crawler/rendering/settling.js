// Runs in every frame before the page's own scripts. It tracks their timers and changes, to tell when the
// page has settled, and scrolls it. tab.py watches the network, and passes in snapshot.js.
(snapshot) => {
  const QUIET_MS = 25;
  const TIMER_MS = 3000; // longer timers are waited for only while the page is unfinished
  const IDLE_GENERATIONS = 3; // of a timer that keeps coming back without adding an element
  const UNFINISHED_MS = 2000; // for work that cannot be seen from here, such as a worker's
  const MAX_SCROLLS = 30;
  const MAX_REVEALED = 100;
  const KEY = Symbol.for("seine");

  const later = setTimeout.bind(window);
  const nextFrame = requestAnimationFrame.bind(window);
  const rename = history.replaceState.bind(history, null, "");
  const now = performance.now.bind(performance);
  const sleep = (ms) => new Promise((done) => later(done, ms));
  const frame = () => new Promise((done) => nextFrame(() => later(done)));

  let changedAt = now();
  let additions = 0;
  let mayLoadScripts = false; // after the document's load event
  const changes = new MutationObserver((records) => {
    changedAt = now();
    const added = records.flatMap((record) => [...record.addedNodes]).filter((node) => node.nodeType === 1);
    additions += added.length > 0;
    mayLoadScripts ||= added.some((node) => node.localName === "script" && (node.type === "module" || node.async));
  });
  const watch = (root) => changes.observe(root, { childList: true, characterData: true, subtree: true });
  watch(document);

  const timers = new Map();
  let running = null;
  let isRetired = false;

  function trackTimers(start, cancel, family, repeats = false) {
    const [nativeStart, nativeCancel] = [window[start], window[cancel]];
    window[start] = (callback, ...rest) => {
      if (typeof callback !== "function") callback = eval.bind(null, String(callback));
      const timer = { delay: Number(rest[0]) || 0, generation: 0, additions };
      if (running?.additions === additions) timer.generation = running.generation + 1;
      const run = (...given) => {
        if (isRetired) return nativeCancel(id);
        if (!repeats) timers.delete(family + id);
        else timer.generation = timer.additions === additions ? timer.generation + 1 : 0;
        if (repeats) timer.additions = additions;
        running = timer;
        try {
          callback.apply(window, given);
        } finally {
          queueMicrotask(() => (running = null)); // after the rest of an `await sleep()` has run
        }
      };
      const id = nativeStart(run, ...rest);
      timers.set(family + id, timer);
      return id;
    };
    window[cancel] = (id) => {
      timers.delete(family + id);
      nativeCancel(id);
    };
  }
  trackTimers("setTimeout", "clearTimeout", "timer");
  trackTimers("setInterval", "clearInterval", "timer", true);
  trackTimers("requestAnimationFrame", "cancelAnimationFrame", "frame");
  trackTimers("requestIdleCallback", "cancelIdleCallback", "idle");

  function after(owner, name, note) {
    const native = owner[name];
    owner[name] = function (...given) {
      const result = native.apply(this, given);
      note(this ?? window, given[0], result);
      return result;
    };
  }
  const shadowRoots = new WeakMap(); // closed ones too
  const scrolled = new Set();
  const observed = new Set();
  after(Element.prototype, "attachShadow", (host, _, root) => (shadowRoots.set(host, root), watch(root)));
  after(EventTarget.prototype, "addEventListener", (target, type) => type === "scroll" && scrolled.add(target));
  after(IntersectionObserver.prototype, "observe", (_, target) => target.tagName === "IMG" || observed.add(target));

  // tab.py learns of a request only some time after it has begun, and the page of an answer after it has gone.
  let requests = 0;
  function track(ending) {
    const end = () => ((requests -= 1), (changedAt = now()));
    requests += 1;
    ending.then(end, end);
  }
  const event = (target, ...types) => new Promise((done) => types.forEach((type) => target.addEventListener(type, done)));
  const plainFetch = fetch.bind(window);
  after(window, "fetch", (_, __, answer) => track(answer));
  for (const name of ["json", "text", "arrayBuffer", "blob"]) after(Response.prototype, name, (_, __, body) => track(body));
  after(XMLHttpRequest.prototype, "send", (request) => request.readyState === 1 && track(event(request, "loadend")));
  new PerformanceObserver((list) => list.getEntries().some(wasNeeded) && (changedAt = now())).observe({ type: "resource" });

  // An import cannot be seen from here. This goes the same way, so tab.py has seen any earlier one by its end.
  const barrier = () => plainFetch(`${location.origin}/?seine-barrier`).catch(() => {});

  // Nobody is there to answer. The rest have no network, and would only keep the page waiting.
  Object.assign(window, { alert() {}, print() {}, confirm: () => false, prompt: () => null, open: () => null });
  delete Navigator.prototype.serviceWorker;

  function childFrames() {
    return Array.from(window, (child) => {
      try {
        return child[KEY];
      } catch {
        return null; // of another origin
      }
    }).filter(Boolean);
  }

  function isBusy() {
    const isDue = (timer) => timer.delay <= TIMER_MS && timer.generation < IDLE_GENERATIONS;
    if (requests || now() - changedAt < QUIET_MS || [...timers.values()].some(isDue)) return true;
    return childFrames().some((child) => child.isBusy());
  }

  let scrolls = 0;
  let revealed = 0;
  let hasScrolled = false;
  let additionsWhenScrolled = -1;

  // Whether there was a reason to scroll: the page listens for it, and has grown since the last time.
  async function scroll() {
    if (window.onscroll || document.onscroll) scrolled.add(window);
    if (!(scrolled.size || observed.size) || additions === additionsWhenScrolled) return false;
    if (++scrolls > MAX_SCROLLS) return false;
    additionsWhenScrolled = additions;
    const how = { behavior: "instant", block: "nearest" };
    const isOutOfSight = (box) => box.top > innerHeight || box.bottom < 0;
    let moved = observed.size > 0;
    for (const target of observed) {
      if (!target.isConnected) observed.delete(target);
      else if (!/^H\d$|^A$/.test(target.tagName) && isOutOfSight(target.getBoundingClientRect())) {
        if (target.textContent.length > 40 || ++revealed > MAX_REVEALED) continue; // it has its content
        target.scrollIntoView(how);
        await frame();
      }
    }
    for (const box of new Set([document.scrollingElement, ...scrolled])) {
      if (!(box instanceof Element)) continue;
      const before = box.scrollTop;
      box.scrollTo({ top: box.scrollHeight, ...how });
      moved ||= box.scrollTop !== before;
    }
    hasScrolled ||= scrollY > 0;
    if (moved) await frame();
    else window.dispatchEvent(new Event("scroll"));
    return true;
  }

  const wasNeeded = (entry) => entry.responseStatus > 0 || ["script", "link", "css"].includes(entry.initiatorType);

  async function settle(patienceMs) {
    const began = now();
    const hasTime = () => now() - began < patienceMs;
    let page = null;
    while (!page) {
      while (isBusy() && hasTime()) await sleep(QUIET_MS);
      if (document.readyState !== "complete" && hasTime()) return null;
      if (hasTime() && (await scroll())) continue;
      if (mayLoadScripts && hasTime() && (await barrier(), isBusy())) continue;
      page = snapshot(document);
      const mayGoOn = timers.size > 0 || now() - changedAt < UNFINISHED_MS;
      if (page.isUnfinished && mayGoOn && hasTime()) page = await sleep(4 * QUIET_MS);
    }
    const loaded = performance.getEntriesByType("resource").filter(wasNeeded).map((entry) => entry.name);
    return { ...page, address: location.href, hasScrolled, isWaiting: requests > 0, loaded, isCut: scrolls > MAX_SCROLLS, isDocsify: "$docsify" in window };
  }

  // The page stays in its tab until the next one comes. Under its old address, a route would not load anew.
  function retire() {
    isRetired = true;
    changes.disconnect();
    childFrames().forEach((child) => child.retire());
    if (window === top) rename(`${location.origin}/?seine-idle`);
  }

  const shadowRootOf = (host) => shadowRoots.get(host);
  Object.defineProperty(window, KEY, { value: Object.freeze({ settle, retire, isBusy, shadowRootOf }) });
}
