// Runs in every frame before the page's own scripts. It tracks their timers and changes, to tell when the
// page has settled, and scrolls it. tab.py watches the network, and passes in snapshot.js and frameless.js.
(snapshot, intersections) => {
  const QUIET_MS = 25;
  const TIMER_MS = 3000; // longer timers are waited for only while the page is unfinished
  const IDLE_GENERATIONS = 3; // of a timer that keeps coming back without adding an element
  const UNFINISHED_MS = 2000; // for work that cannot be seen from here, such as a worker's
  const MAX_SCROLLS = 30;
  const KEY = Symbol.for("seine");

  const later = setTimeout.bind(window);
  const rename = history.replaceState.bind(history, null, "");
  const now = performance.now.bind(performance);
  const sleep = (ms) => new Promise((done) => later(done, ms));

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
  let held = null; // timers that came due in a pause

  function trackTimers(start, cancel, family, repeats = false) {
    const [nativeStart, nativeCancel] = [window[start], window[cancel]];
    window[start] = (callback, ...rest) => {
      if (typeof callback !== "function") callback = eval.bind(null, String(callback));
      const timer = { delay: Number(rest[0]) || 0, generation: 0, additions };
      if (running?.additions === additions) timer.generation = running.generation + 1;
      const run = (...given) => {
        if (held) return repeats || held.push(() => run(...given));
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
  after(Element.prototype, "attachShadow", (host, _, root) => (shadowRoots.set(host, root), watch(root)));
  after(EventTarget.prototype, "addEventListener", (target, type) => {
    if (type !== "scroll") return;
    // React listens for every event at its root, and reading a size there would cost each page a layout.
    const isReactRoot = target instanceof Element && Object.keys(target).some((key) => key.startsWith("_reactListening"));
    if (!isReactRoot) scrolled.add(target);
  });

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

  const isWaiting = () => requests > 0 || document.readyState !== "complete";

  function isBusy() {
    const isDue = (timer) => timer.delay <= TIMER_MS && timer.generation < IDLE_GENERATIONS;
    if (isWaiting() || now() - changedAt < QUIET_MS || [...timers.values()].some(isDue)) return true;
    return childFrames().some((child) => child.isBusy());
  }

  let scrolls = 0;
  let addressAtTop = null; // some pages write into it how far they are scrolled
  let additionsWhenScrolled = -1;

  // Whether there was a reason to scroll: the page watches for it, and has grown since the last time.
  function scroll() {
    if (window.onscroll || document.onscroll) scrolled.add(window);
    const isDue = intersections.hasNewTarget || additions !== additionsWhenScrolled;
    if (!((scrolled.size || intersections.observers.size) && isDue)) return false;
    if (++scrolls > MAX_SCROLLS) return false;
    additionsWhenScrolled = additions;
    addressAtTop ??= location.href;
    intersections.hasNewTarget = false;
    intersections.observers.forEach((observer) => observer.report());
    for (const target of new Set([...scrolled].map((each) => (each instanceof Element ? each : document)))) {
      const box = target.scrollingElement ?? target;
      box.scrollTo?.({ top: box.scrollHeight, behavior: "instant" });
      if (target !== document && !box.scrollTop) continue;
      target.dispatchEvent(new Event("scroll", { bubbles: target === document })); // no frame would do it
    }
    return true;
  }

  const wasNeeded = (entry) => entry.responseStatus > 0 || ["script", "link", "css"].includes(entry.initiatorType);

  let ownNumber = null;

  // Null if the document is still that of the tab's page before.
  async function settle(number, patienceMs) {
    if ((ownNumber ??= number) !== number) return null;
    pause(false);
    const began = now();
    const hasTime = () => now() - began < patienceMs;
    let page = null;
    while (!page) {
      while (isBusy() && hasTime()) await sleep(QUIET_MS);
      if (hasTime() && scroll()) {
        await sleep(QUIET_MS / 2);
        continue;
      }
      if (mayLoadScripts && hasTime() && (await barrier(), isBusy())) continue;
      page = snapshot(document);
      const mayGoOn = timers.size > 0 || now() - changedAt < UNFINISHED_MS;
      if (page.isUnfinished && mayGoOn && hasTime()) page = await sleep(4 * QUIET_MS);
    }
    pause(true);
    const loaded = performance.getEntriesByType("resource").filter(wasNeeded).map((entry) => entry.name);
    const facts = { isWaiting: isWaiting(), isCut: scrolls > MAX_SCROLLS, isDocsify: "$docsify" in window };
    return { ...page, ...facts, address: addressAtTop ?? location.href, loaded };
  }

  // Between readings its timers wait, since the page stays in its tab until the next one comes.
  function pause(isPaused) {
    const due = held ?? [];
    held = isPaused ? due : null;
    if (!isPaused) due.forEach((run) => later(run));
    childFrames().forEach((child) => child.pause(isPaused));
  }

  // Under its old address, another route would not load anew.
  const leave = () => rename(`${location.origin}/?seine-left`);

  const shadowRootOf = (host) => shadowRoots.get(host);
  Object.defineProperty(window, KEY, { value: Object.freeze({ settle, pause, leave, isBusy, shadowRootOf }) });
}
