// The jobs, and a job's history.

import { get } from "./api.js";
import { aside, button, byId, code, duration, element, empty, localTime, relative, show, table, toned }
  from "./view.js";

/**
 * @param {Job} job
 * @param {string} now
 */
function jobRow({ name, paused, next_tick: nextTick, running, last_run: lastRun }, now) {
  const run = running || lastRun;
  const last = run ? [toned(run.state, run.state), " ", relative(run.started_at, now)] : ["has not run"];
  const next = nextTick ? ["next ", relative(nextTick, now)] : [paused ? toned("refused", "paused") : ""];
  return [
    [code(name), element("small", {}, ...last, " · ", ...next)],
    [
      button("Run", "run", name),
      paused ? button("Resume", "resume", name) : button("Pause", "pause", name),
      button("History", "history", name),
    ],
  ];
}

/** @param {Overview} overview */
export function jobPanel({ jobs, time }) {
  if (!jobs) return [empty("The config has no jobs.")];
  if (jobs.length === 0) return [empty("The jobs cannot be read.")];
  return [table(["Job", ""], jobs.map((job) => jobRow(job, time)))];
}

/** @param {Run} run */
function runRow(run) {
  return [
    [localTime(run.tick), aside(run.manual ? "by hand" : "")],
    [toned(run.state, run.state), aside(run.error || "")],
    code(run.instance),
    `${run.attempt}`,
    run.finished_at ? duration(Date.parse(run.finished_at) - Date.parse(run.started_at)) : "–",
  ];
}

/** @param {string} name */
export async function showHistory(name) {
  /** @type {{runs: Run[]}} */
  const { runs } = await get(`v1/jobs/${name}/runs`);
  const headings = ["Tick", "State", "Instance", "Attempt", "Took"];
  show("history-title", `Runs of ${name}`);
  show("runs", runs.length > 0 ? table(headings, runs.map(runRow), 3) : empty("It has not run yet."));
  const dialog = /** @type {HTMLDialogElement} */ (byId("history"));
  byId("close-history").onclick = () => dialog.close();
  if (!dialog.open) dialog.showModal();
}
