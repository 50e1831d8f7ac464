// Draws on each canvas the table's column that it names, so that the page has each figure once.
"use strict";

{
  const titles = [...document.querySelectorAll("th")].map((cell) => cell.textContent);
  const rows = [...document.querySelectorAll("tr")].filter((row) => row.dataset.strategy);

  for (const canvas of document.querySelectorAll("canvas")) {
    const column = titles.indexOf(canvas.dataset.column ?? "");
    new Chart(canvas, {
      type: "bar",
      data: {
        labels: rows.map((row) => row.dataset.strategy),
        datasets: [
          {
            data: rows.map((row) => Number(row.cells[column].textContent)),
            backgroundColor: rows.map((row) => getComputedStyle(row.cells[1]).color),
          },
        ],
      },
      options: {
        indexAxis: "y",
        animation: false,
        maintainAspectRatio: false,
        plugins: { legend: { display: false } },
        scales: { y: { grid: { display: false }, ticks: { autoSkip: false } } },
      },
    });
  }
}
