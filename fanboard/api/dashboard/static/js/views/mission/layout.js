// Where each task of the graph goes: one step to the right of the last that it comes from.

/** The tasks that `task` has a line from. They are all older than it is. */
export const sourcesOf = (task) => (task.spawnedBy ? [task.spawnedBy, ...task.needs] : task.needs);

/**
 * `tasks` are oldest first. A step with more than `rows` tasks wraps into further columns.
 * Returns each task's top left corner, in reading order, and the size of the whole.
 */
export function layOut(tasks, { width, height, gap, stepGap, rows }) {
  const steps = inSteps(tasks);
  const rowsOf = (step) => Math.min(step.length, rows);
  const tallest = Math.max(...steps.map(rowsOf));
  const places = new Map();
  // Following its sources' height keeps lines from crossing.
  const pull = (task) =>
    sourcesOf(task).reduce((sum, from, _, all) => sum + places.get(from).y / all.length, 0);
  let left = 0;
  for (const step of steps) {
    const top = ((tallest - rowsOf(step)) * (height + gap)) / 2;
    const pulls = new Map(step.map((task) => [task, pull(task)]));
    step.sort((one, other) => pulls.get(one) - pulls.get(other));
    step.forEach((task, index) => {
      places.set(task, {
        x: left + Math.floor(index / rows) * (width + gap),
        y: top + (index % rows) * (height + gap),
      });
    });
    left += Math.ceil(step.length / rows) * (width + gap) - gap + stepGap;
  }
  return { places, width: left - stepGap, height: tallest * (height + gap) - gap };
}

function inSteps(tasks) {
  const [depths, steps] = [new Map(), []];
  for (const task of tasks) {
    const depth = Math.max(0, ...sourcesOf(task).map((from) => depths.get(from) + 1));
    depths.set(task, depth);
    (steps[depth] ??= []).push(task);
  }
  return steps;
}
