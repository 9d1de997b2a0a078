const WINDOW_SECONDS = 30;
const HEIGHT = 150;

/** Draws a moving chart in a section, and returns the function that adds a value to it. */
export function liveChart(section, colour, format) {
  const box = section.querySelector(".plot");
  const times = [];
  const values = [];
  const axis = { stroke: "#5d6878", grid: { stroke: "#eef1f5" }, ticks: { show: false } };
  const plot = new uPlot(
    {
      width: box.clientWidth,
      height: HEIGHT,
      legend: { show: false },
      cursor: { show: false },
      scales: {
        x: { time: false, range: [-WINDOW_SECONDS, 0] },
        y: { range: (_, min, max) => [0, Math.max(1, max * 1.15)] },
      },
      axes: [
        { ...axis, size: 26, values: (_, ticks) => ticks.map((tick) => (tick ? `${tick} s` : "now")) },
        { ...axis, size: 42 },
      ],
      series: [{}, { stroke: colour, fill: `${colour}1a`, width: 2, points: { show: false } }],
    },
    [[], []],
    box,
  );
  new ResizeObserver(() => plot.setSize({ width: box.clientWidth, height: HEIGHT })).observe(box);

  return (now, value) => {
    times.push(now);
    values.push(value);
    while (times[0] < now - WINDOW_SECONDS) {
      times.shift();
      values.shift();
    }
    plot.setData([times.map((time) => time - now), values]);
    section.querySelector("output").textContent = format(value);
  };
}
