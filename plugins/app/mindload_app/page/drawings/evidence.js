// The two charts under a verdict.

import { svg } from "../dom.js";
import { percent } from "../format.js";

const WIDTH = 480;
const HEIGHT = 170;

/** The decoder's mean output in each block, in their order, with every other pair shaded. */
export function drawBlocks(element, blocks) {
  const step = (WIDTH - 44) / blocks.length;
  const x = (place) => 44 + step * (place + 0.5);
  const y = (load) => 12 + 130 * (1 - load);
  const shades = blocks.flatMap((_, place) =>
    place % 4 ? [] : [svg("rect", { class: "band", x: x(place - 0.5), y: y(1), width: 2 * step, height: y(0) - y(1) })],
  );
  const axis = [0, 0.5, 1].flatMap((load) => [
    svg("path", { class: "rule", d: `M44 ${y(load)}H${WIDTH}` }),
    svg("text", { class: "finish", x: 38, y: y(load) }, percent(load)),
  ]);
  const symbols = blocks.flatMap(({ level, load }, place) => {
    const number = svg("text", { x: x(place), y: HEIGHT - 10 }, String(place + 1));
    if (load === null) return [number];
    const square = { class: level, x: x(place) - 6, y: y(load) - 6, width: 12, height: 12 };
    return [number, svg("rect", { ...square, rx: level === "low" ? 6 : 0 })];
  });
  element.setAttribute("viewBox", `0 0 ${WIDTH} ${HEIGHT}`);
  element.replaceChildren(...shades, ...axis, ...symbols);
}

/** The decoder's score above those of the artefacts, each with its interval. */
export function drawScores(element, scores) {
  const x = (auc) => 110 + 310 * auc;
  const rows = scores.flatMap(({ name, auc, low, high }, place) => {
    const y = 28 + 44 * place;
    const kind = place ? "rival" : "own";
    return [
      svg("text", { class: "name start", x: 0, y }, name),
      svg("path", { class: "rule", d: `M${x(0)} ${y}H${x(1)}` }),
      svg("path", { class: kind, d: `M${x(low)} ${y}H${x(high)}` }),
      svg("circle", { class: kind, cx: x(auc), cy: y, r: 5 }),
      svg("text", { class: "name finish", x: WIDTH, y }, percent(auc)),
    ];
  });
  const ticks = Object.entries({ 0: "0%", 0.5: "guessing", 1: "100%" });
  element.setAttribute("viewBox", `0 0 ${WIDTH} ${HEIGHT}`);
  element.ariaLabel = scores.map(({ name, auc }) => `${name}: ${percent(auc)}`).join(". ");
  element.replaceChildren(
    svg("path", { class: "chance", d: `M${x(0.5)} 6V${HEIGHT - 26}` }),
    ...ticks.map(([auc, text]) => svg("text", { x: x(auc), y: HEIGHT - 10 }, text)),
    ...rows,
  );
}
