// The head from above, with each electrode's condition.

import { CONDITIONS } from "../contacts.js";
import { svg } from "../dom.js";

const RADIUS = 130;
const MOST_ENLARGED = 8;
const MOST_NAMED = 32; // on a denser cap, only the bad electrodes have room for their names

function electrode({ name, x, y }, contact, isDense, size) {
  const condition = contact?.condition ?? "";
  const isSmall = isDense && ["good", ""].includes(condition);
  const group = svg("g", { class: condition, transform: `translate(${RADIUS * x} ${-RADIUS * y}) scale(${size})` });
  group.append(svg("title", {}, contact ? `${name}: ${condition}, ${contact.microvolts} µV` : name));
  group.append(svg("circle", { r: isSmall ? 5 : 10 }));
  if (!isSmall) {
    group.append(svg("text", { class: "sign" }, CONDITIONS[condition]?.sign ?? ""));
    group.append(svg("text", { class: "site", y: y > 0.65 ? -18 : 18 }, name));
  }
  return group;
}

export function drawHead(element, sites, contacts) {
  const reach = RADIUS * Math.max(1.05, ...sites.map(({ x, y }) => Math.hypot(x, y))) + 38;
  const size = sites.length > MOST_ENLARGED ? 1.1 : 1.5;
  const edge = 1.1 * RADIUS;
  element.setAttribute("viewBox", `${-reach} ${-reach} ${2 * reach} ${2 * reach}`);
  element.replaceChildren(
    svg("path", { class: "outline", d: `M-18 ${4 - edge}L0 ${-18 - edge}L18 ${4 - edge}` }),
    ...[-edge, edge].map((cx) => svg("ellipse", { class: "outline", cx, rx: 12, ry: 26 })),
    svg("circle", { class: "outline", r: edge }),
    ...sites.map((site, place) => electrode(site, contacts[place], sites.length > MOST_NAMED, size)),
  );
}
