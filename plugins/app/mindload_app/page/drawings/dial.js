// The gauge: half a ring that fills with the load.

import { svg } from "../dom.js";
import { percent } from "../format.js";

const ARC = "M30 145A120 120 0 0 1 270 145";

/** `load` lies between 0 and 1. With null the dial is empty, so that no old value stays in view. */
export function drawDial(element, load, classes) {
  const isKnown = load !== null;
  const level = svg("path", { class: "level", d: ARC, pathLength: 1, "stroke-dasharray": `${load ?? 0} 2` });
  level.style.setProperty("--share", percent(load));
  element.setAttribute("viewBox", "0 0 300 184");
  element.ariaValueNow = isKnown ? Math.round(100 * load) : null;
  element.ariaValueText = isKnown ? percent(load) : "no reading";
  element.replaceChildren(
    svg("path", { d: ARC }),
    isKnown ? level : "",
    svg("text", { class: "number", x: 150, y: 120 }, isKnown ? percent(load) : "–"),
    svg("text", { x: 30, y: 173 }, classes[0]),
    svg("text", { x: 270, y: 173 }, classes.at(-1)),
  );
}
