// The browser draws no frames, which were a third of its work. This stands in for what pages get from them:
// animation frames, and the reports of observers. It runs before settling.js, which calls what it returns.
() => {
  const FRAME_MS = 8;
  const later = setTimeout.bind(window);
  const soon = (callback) => setTimeout(callback); // by then the one that settling.js tracks

  const cancel = clearTimeout.bind(window);
  window.requestAnimationFrame = (callback) => later(() => callback(performance.now()), FRAME_MS);
  window.requestIdleCallback = (callback) => later(() => callback({ didTimeout: false, timeRemaining: () => 10 }));
  window.cancelAnimationFrame = window.cancelIdleCallback = cancel;

  const intersections = { observers: new Set(), hasNewTarget: false };

  // It reports a new target at once, unless it belongs to `all`, for which that would be a scroll.
  const observerOf = (entryFor, all) =>
    class {
      #callback;
      #targets = new Set();
      #due = new Set();

      constructor(callback, options) {
        this.#callback = callback;
        Object.assign(this, { root: options?.root ?? null, rootMargin: "0px", thresholds: [0] });
      }
      observe(target) {
        if (this.#targets.has(target)) return;
        this.#targets.add(target);
        if (!all) return this.report([target]);
        all.observers.add(this);
        all.hasNewTarget = true;
      }
      unobserve(target) {
        this.#targets.delete(target);
      }
      disconnect() {
        this.#targets.clear();
      }
      takeRecords() {
        return [];
      }
      report(targets = this.#targets) {
        if (!this.#due.size) soon(() => this.#deliver());
        targets.forEach((target) => this.#due.add(target));
      }
      #deliver() {
        const entries = [...this.#due].filter((target) => this.#targets.has(target)).map(entryFor);
        this.#due.clear();
        if (entries.length) this.#callback(entries, this);
      }
    };

  // Sizes are read only on demand, as they need a layout.
  const sized = (entry, ...names) => {
    for (const name of names) Object.defineProperty(entry, name, { get: () => entry.target.getBoundingClientRect() });
    return entry;
  };

  // Everything counts as in sight, so whatever loads on being seen loads at the next scroll.
  window.IntersectionObserver = observerOf((target) => {
    const entry = { target, time: performance.now(), isIntersecting: true, intersectionRatio: 1 };
    return sized({ ...entry, rootBounds: new DOMRect(0, 0, innerWidth, innerHeight) }, "boundingClientRect", "intersectionRect");
  }, intersections);

  window.ResizeObserver = observerOf((target) => {
    const { width, height } = target.getBoundingClientRect();
    const size = [{ inlineSize: width, blockSize: height }];
    return { target, contentRect: new DOMRect(0, 0, width, height), borderBoxSize: size, contentBoxSize: size };
  });

  return intersections;
}
