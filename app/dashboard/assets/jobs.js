// The jobs, and a job's history.

import { explain, poll } from "./api.js";
import { commandButton } from "./commands.js";
import { absolute, duration, relative } from "./time.js";
import { aside, button, byId, code, element, empty, failed, number, show, table, toned } from "./view.js";

const runsShown = 100;
const mostCounted = 10000; // where hotrow stops counting tasks

/** @type {{name: string, isReading: boolean} | null} the history that is open */
let opened = null;

const dialog = () => /** @type {HTMLDialogElement} */ (byId("history"));

/**
 * @param {Job} job
 * @param {string} now
 */
function whatIsNext({ paused, next_tick: nextTick, next_retry: nextRetry }, now) {
  if (paused) return [toned("refused", "paused")];
  if (nextRetry) return ["retry ", relative(nextRetry, now)];
  return nextTick ? ["next ", relative(nextTick, now)] : ["not scheduled"];
}

/**
 * @param {Job} job
 * @param {string} now
 */
function taskNote({ tasks }, now) {
  if (!tasks || tasks.due + tasks.running + tasks.failed === 0) return [];
  /** @param {number} count */
  const counted = (count) => `${number(count)}${count >= mostCounted ? "+" : ""}`;
  const since = tasks.oldest_due ? [", the oldest ", relative(tasks.oldest_due, now)] : [];
  const failures = toned(tasks.failed ? "failed" : "", `${counted(tasks.failed)} failed`);
  const running = ` · ${counted(tasks.running)} running · `;
  return [element("small", {}, `Tasks: ${counted(tasks.due)} due`, ...since, running, failures)];
}

/**
 * @param {Job} job
 * @param {Overview} overview
 */
function jobRow(job, overview) {
  const { name } = job;
  const now = overview.time;
  const run = job.running || job.last_run;
  const last = run ? [toned(run.state, run.state), " ", relative(run.started_at, now)] : ["has not run"];
  return [
    [code(name), element("small", {}, ...last, " · ", ...whatIsNext(job, now)), ...taskNote(job, now)],
    [
      commandButton(overview, "run", name),
      commandButton(overview, job.paused ? "resume" : "pause", name),
      button("History", "history", name),
    ],
  ];
}

/** @param {Overview} overview */
export function jobPanel(overview) {
  if (!overview.jobs) return [empty("The config has no jobs.")];
  if (overview.jobs.length === 0) return [empty("The jobs cannot be read.")];
  return [table(["Job", ""], overview.jobs.map((job) => jobRow(job, overview)))];
}

/** @param {Run} run */
function runRow(run) {
  return [
    [absolute(run.tick), aside(run.manual ? "by hand" : "")],
    [toned(run.state, run.state), aside(run.error || "")],
    `${run.attempt}`,
    absolute(run.started_at),
    code(run.instance),
    run.finished_at ? duration(Date.parse(run.finished_at) - Date.parse(run.started_at)) : "–",
  ];
}

/** @param {{runs: Run[]}} history */
function runTable({ runs }) {
  if (runs.length === 0) return [empty("It has not run yet.")];
  const headings = ["Tick", "State", "Attempt", "Started", "Instance", "Took"];
  const note = empty(`These are the latest ${runsShown} of ${runs.length} runs.`);
  return [table(headings, runs.slice(0, runsShown).map(runRow), 5), runs.length > runsShown ? note : ""];
}

/**
 * @param {Job | undefined} job
 * @param {string} now
 */
function retryNote(job, now) {
  if (!job || !job.next_retry) return [];
  const wait = job.paused ? "once the job is resumed" : relative(job.next_retry, now);
  return ["The next retry is at ", absolute(job.next_retry), ", ", wait, "."];
}

/**
 * Brings the history up to date, if one is open.
 * @param {Overview} overview
 */
export function followHistory({ jobs, time }) {
  const history = opened;
  if (!history || !dialog().open) return;
  show("next-retry", ...retryNote((jobs || []).find(({ name }) => name === history.name), time));
  if (history.isReading) return;
  history.isReading = true;
  poll(`v1/jobs/${history.name}/runs`)
    .then(runTable, (failure) => [failed(explain(failure))])
    .then((content) => {
      history.isReading = false;
      if (history === opened) show("runs", ...content);
    });
}

/** @param {string} name */
export function openHistory(name) {
  opened = { name, isReading: false };
  show("history-title", `Runs of ${name}`);
  show("runs", empty("Waiting for the answer…"));
  dialog().showModal();
}

export function closeHistory() {
  dialog().close();
}
