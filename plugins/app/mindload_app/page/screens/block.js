// Showing a block's letters by the server's clock, and reporting when each was drawn and answered.

import { now } from "../clock.js";
import { byId, setText, show } from "../dom.js";
import { ask } from "../socket.js";

const SHOWN_SHARE = 2 / 3; // of a letter's time; the cross fills the rest
const KEYS = { f: false, arrowleft: false, j: true, arrowright: true };
const CUES = {
  low: ["Easy: is it an X?", "Press J for an X, and F for any other letter."],
  high: ["Hard: the same as two back?", "Press J if it is the letter before the last, and F if not."],
  rest: ["Rest", "Keep your eyes open, and look at the cross."],
};
let block = null;
let trial = -1; // the letter that was drawn last
let isAnswered = false;
let frame;

function draw() {
  frame = requestAnimationFrame(draw);
  const time = now();
  const place = (time - block.start) / block.letterSeconds;
  const due = Math.floor(place);
  const letter = place - due < SHOWN_SHARE ? block.letters[due] : undefined;
  show("cue", place < 0);
  show("letter", place >= 0);
  setText("letter", letter ?? "+");
  byId("letter").classList.toggle("cross", !letter);
  if (letter && due !== trial) {
    startTrial(due);
    ask("trial", { block: block.start, trial, time });
  }
}

function startTrial(number) {
  trial = number;
  isAnswered = false;
  setText("feedback", "");
  for (const button of byId("answers").children) button.classList.remove("chosen");
}

function answer(match, event) {
  if (trial < 0 || isAnswered) return;
  isAnswered = true;
  ask("trial", { block: block.start, trial, time: now(event.timeStamp), match });
  byId(match ? "match" : "other").classList.add("chosen");
  if (block.matches) {
    const truth = block.matches[trial] ? "a match" : "no match";
    setText("feedback", match === block.matches[trial] ? "✓ Right" : `× That was ${truth}`);
  }
}

export function update({ sitting }) {
  if (sitting.block.start === block?.start) return;
  leave();
  block = sitting.block;
  const titles = { task: `Block ${sitting.done + 1} of ${sitting.planned}`, practice: "Practice", rest: `Rest, for ${block.seconds} seconds` };
  const [rule, detail] = CUES[block.kind === "rest" ? "rest" : block.level];
  setText("block-title", titles[block.kind]);
  setText("cue-rule", rule);
  setText("cue-detail", detail);
  show("answers", block.letters);
  startTrial(-1);
  draw();
}

export function leave() {
  cancelAnimationFrame(frame);
  block = null;
}

export function press(event) {
  const key = event.key.toLowerCase();
  if (key === "escape") ask("pause");
  else if (Object.hasOwn(KEYS, key)) answer(KEYS[key], event);
}

for (const [id, match] of [["other", false], ["match", true]]) {
  // A finger answers when it lands. The click is for the keyboard and for assistive devices.
  byId(id).addEventListener("pointerdown", (event) => answer(match, event));
  byId(id).addEventListener("click", (event) => event.detail || answer(match, event));
}
