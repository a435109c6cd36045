// Shows the screen that the server's state calls for. The page keeps no state that a reload could lose.

import { byId } from "./dom.js";
import { showFrame, showOffline } from "./frame.js";
import * as block from "./screens/block.js";
import * as connect from "./screens/connect.js";
import * as fit from "./screens/fit.js";
import * as instructions from "./screens/instructions.js";
import * as rating from "./screens/rating.js";
import * as verdict from "./screens/verdict.js";
import * as watch from "./screens/watch.js";
import { ask, on, open } from "./socket.js";

const SCREENS = { block, connect, fit, instructions, rating, verdict, watch }; // the others are plain text
let current = null;

function turnTo(name) {
  if (name === current) return;
  SCREENS[current]?.leave?.();
  current = name;
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== name;
  if (name) byId(name).querySelector("h1").focus();
}

on("state", (state) => {
  showFrame(state);
  turnTo(state.screen);
  SCREENS[current]?.update(state);
});

on("close", () => {
  showOffline();
  turnTo(null);
});

for (const button of document.querySelectorAll("[data-do]")) {
  button.addEventListener("click", () => ask(button.dataset.do));
}

document.addEventListener("keydown", (event) => {
  if (!(event.repeat || event.ctrlKey || event.metaKey || event.altKey)) SCREENS[current]?.press?.(event);
});

open();
