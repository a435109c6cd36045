// The load over time, with abstentions and marks.

import { minutesAndSeconds, percent } from "../format.js";
import { cleared, line } from "./canvas.js";

const MARGIN = { left: 40, right: 16, top: 24, bottom: 22 };
const TICKS = 4;
const LONGEST_LABEL = 24;

export function drawCourse(canvas, points, marks, start, end) {
  const drawing = cleared(canvas);
  const width = drawing.width - MARGIN.left - MARGIN.right;
  const height = drawing.height - MARGIN.top - MARGIN.bottom;
  const plot = {
    ...drawing,
    x: (time) => MARGIN.left + (width * (time - start)) / (end - start),
    y: (load) => MARGIN.top + height * (1 - load),
  };
  drawAbstentions(plot, points, start);
  drawAxes(plot, start, end);
  drawLoads(plot, points);
  drawMarks(plot, marks.filter(({ time }) => time >= start));
}

function drawAbstentions({ context, colour, x, y }, points, start) {
  context.fillStyle = colour("line");
  points.forEach(({ time, load }, place) => {
    const left = x(points[place - 1]?.time ?? Math.max(start, time - 1));
    if (load === null) context.fillRect(left, y(1), x(time) - left + 0.5, y(0) - y(1));
  });
}

function drawAxes({ context, colour, x, y }, start, end) {
  context.fillStyle = colour("muted");
  context.strokeStyle = colour("line");
  context.textAlign = "right";
  for (const load of [0, 0.5, 1]) {
    line(context, [[x(start), y(load)], [x(end), y(load)]]);
    context.fillText(percent(load), x(start) - 6, y(load));
  }
  context.textAlign = "center";
  const step = (end - start) / TICKS;
  for (let time = Math.ceil(start / step) * step; time <= end; time += step) {
    context.fillText(minutesAndSeconds(time), x(time), y(0) + 14);
  }
}

function drawLoads({ context, colour, x, y }, points) {
  context.fillStyle = context.strokeStyle = colour("accent");
  context.globalAlpha = 0.4;
  for (const { time, load } of points.filter((point) => point.load !== null)) {
    context.beginPath();
    context.arc(x(time), y(load), points.length > 200 ? 1 : 2, 0, 2 * Math.PI);
    context.fill();
  }
  context.globalAlpha = 1;
  context.lineWidth = 2.5;
  context.beginPath();
  points.forEach(({ time, mean }, place) => {
    const isJoined = place > 0 && points[place - 1].mean !== null;
    if (mean !== null) context[isJoined ? "lineTo" : "moveTo"](x(time), y(mean));
  });
  context.stroke();
}

function drawMarks({ context, colour, width, x, y }, marks) {
  context.fillStyle = context.strokeStyle = colour("ink");
  context.lineWidth = 1;
  context.textAlign = "left";
  context.setLineDash([3, 3]);
  let free = width; // labels go from right to left, and one without room is left out
  for (const { time, text } of marks.toReversed()) {
    const label = text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL)}…` : text;
    const size = context.measureText(label).width;
    const left = Math.min(x(time) - size / 2, width - size);
    line(context, [[x(time), y(1) - 6], [x(time), y(0)]]);
    if (left + size <= free) {
      context.fillText(label, left, y(1) - 15);
      free = left - 8;
    }
  }
}
