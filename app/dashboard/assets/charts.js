// This instance's throughput, latency and batch size.

import { byId, figure, number, show } from "./view.js";

/** @typedef {{field: keyof Point, label: string, tone: string, isRare?: boolean}} Series */

/** @type {Record<string, {isStacked: boolean, series: Series[]}>} */
const layouts = {
  throughput: {
    isStacked: true,
    series: [
      { field: "done", label: "done", tone: "done" },
      { field: "refused", label: "refused", tone: "refused" },
      { field: "failed", label: "failed", tone: "failed" },
      { field: "from_kafka", label: "from Kafka", tone: "violet", isRare: true },
    ],
  },
  latency: {
    isStacked: false,
    series: [
      { field: "p50_ms", label: "median", tone: "cool" },
      { field: "p99_ms", label: "99th percentile", tone: "violet" },
    ],
  },
  batches: { isStacked: true, series: [{ field: "batch_size", label: "mean", tone: "hot" }] },
};

const spanStepMs = 20000;

/** @type {Map<string, Chart>} */
const charts = new Map();

/** @param {string} name of a variable in style.css, which follows the light or dark theme */
function colour(name) {
  return getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
}

/**
 * The seconds to show: back to the first request, so that a short burst fills the chart.
 * @param {Point[]} points
 */
function spanOf(points) {
  const first = points.find((point) => point.done + point.refused + point.failed + point.from_kafka > 0);
  const ms = first ? points[points.length - 1].time_ms - first.time_ms : 0;
  return Math.min(180000, (Math.floor(ms / spanStepMs) + 1) * spanStepMs) / 1000;
}

/**
 * @param {boolean} isStacked
 * @param {number} span in seconds
 */
function optionsFor(isStacked, span) {
  const font = { size: 11, family: getComputedStyle(document.body).fontFamily };
  const ticks = { color: colour("quiet"), font, maxTicksLimit: 5, maxRotation: 0 };
  const ago = (/** @type {number} */ seconds) => (seconds === 0 ? "now" : `${Math.round(-seconds)} s ago`);
  return {
    animation: false,
    maintainAspectRatio: false,
    interaction: { mode: "index", intersect: false },
    plugins: {
      legend: { display: false },
      tooltip: { callbacks: { title: (/** @type {any[]} */ [item]) => ago(item.parsed.x) } },
    },
    scales: {
      x: {
        type: "linear",
        min: -span,
        max: 0,
        offset: false,
        stacked: isStacked,
        grid: { display: false, drawBorder: false },
        ticks: { ...ticks, stepSize: span / 2, callback: ago, align: "inner" },
      },
      y: {
        beginAtZero: true,
        suggestedMax: 1,
        stacked: isStacked,
        grid: { color: colour("line"), drawBorder: false, tickLength: 0 },
        ticks: { ...ticks, padding: 6, callback: number },
      },
    },
  };
}

/**
 * @param {Series} series
 * @param {Point[]} points
 * @param {boolean} isStacked
 */
function datasetOf({ field, label, tone }, points, isStacked) {
  const end = points[points.length - 1];
  /** @param {{dataIndex: number}} place a line cannot show a point that has no neighbour */
  const radius = ({ dataIndex }) =>
    [-1, 1].some((step) => (points[dataIndex + step] || {})[field]) ? 0 : 2;
  const barPercentage = spanOf(points) > 60 ? 1 : 0.85; // gaps between thin bars would flicker
  const bars = { type: "bar", categoryPercentage: 1, barPercentage, inflateAmount: 0 };
  return {
    ...(isStacked ? bars : { type: "line", borderWidth: 2, pointRadius: radius }),
    label,
    data: points.map((point) => ({ x: (point.time_ms - end.time_ms) / 1000 - 0.5, y: point[field] })),
    borderColor: colour(tone),
    backgroundColor: colour(tone),
  };
}

/** @param {Point[]} points */
export function showCharts(points) {
  const latest = points[points.length - 1];
  for (const [id, { isStacked, series }] of Object.entries(layouts)) {
    const shown = series.filter(({ field, isRare }) => !isRare || points.some((point) => point[field]));
    const figures = shown.map(({ field, label, tone }) => figure(tone, label, latest ? latest[field] : null));
    show(`${id}-figures`, ...figures);

    const chart = charts.get(id) || new Chart(byId(id), { type: "line" });
    charts.set(id, chart);
    chart.options = optionsFor(isStacked, spanOf(points));
    chart.data.datasets = shown.map((each) => datasetOf(each, points, isStacked));
    chart.update();
  }
}
