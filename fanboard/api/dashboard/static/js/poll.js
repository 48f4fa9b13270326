// Keeps a view's data fresh: one load at a time, none in a hidden tab, and fewer when the service is slow.

const MAX_REST_MS = 15_000;
const REST_PER_MS_LOADING = 4;

/** Calls `report` with `{data}` or `{problem}` after each load, until the function it returns is called. */
export function poll(load, everyMs, report, firstAfterMs = 0) {
  const stopped = new AbortController();

  async function run() {
    if (firstAfterMs) await pause(firstAfterMs);
    while (!stopped.signal.aborted) {
      const started = performance.now();
      const outcome = await load().then(
        (data) => ({ data }),
        (problem) => ({ problem }),
      );
      if (stopped.signal.aborted) return;
      report(outcome);
      const backOff = Math.min(MAX_REST_MS, (performance.now() - started) * REST_PER_MS_LOADING);
      await pause(Math.max(everyMs, backOff));
      if (document.hidden) await shown(stopped.signal);
    }
  }

  run();
  return () => stopped.abort();
}

const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));

function shown(signal) {
  return new Promise((resume) =>
    document.addEventListener("visibilitychange", resume, { once: true, signal }),
  );
}
