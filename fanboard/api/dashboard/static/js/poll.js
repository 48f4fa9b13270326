// Keeps a view's data fresh: one load at a time, none in a hidden tab, and fewer when the service is slow.

const MAX_REST_MS = 15_000;
const REST_PER_MS_LOADING = 4;

/** Calls `report` with `{data}` or `{problem}` after each load, until the function it returns is called. */
export function poll(load, everyMs, report) {
  const stopped = new AbortController();

  async function run() {
    while (!stopped.signal.aborted) {
      const started = performance.now();
      const outcome = await load().then(
        (data) => ({ data }),
        (problem) => ({ problem }),
      );
      if (stopped.signal.aborted) return;
      report(outcome);
      const backOff = Math.min(MAX_REST_MS, (performance.now() - started) * REST_PER_MS_LOADING);
      await new Promise((resume) => setTimeout(resume, Math.max(everyMs, backOff)));
      if (document.hidden) await shown(stopped.signal);
    }
  }

  run();
  return () => stopped.abort();
}

function shown(signal) {
  return new Promise((resume) =>
    document.addEventListener("visibilitychange", resume, { once: true, signal }),
  );
}
