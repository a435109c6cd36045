// The gauge, its time course, and the user's marks.

import { now } from "../clock.js";
import { showAdvice, summaryOf } from "../contacts.js";
import { byId, html, onSubmit, setList, setText, show } from "../dom.js";
import { onRedraw } from "../drawings/canvas.js";
import { drawCourse } from "../drawings/course.js";
import { drawDial } from "../drawings/dial.js";
import { drawHead } from "../drawings/head.js";
import { minutesAndSeconds, percent } from "../format.js";
import * as history from "../history.js";
import { ask, on } from "../socket.js";

const LISTED_MARKS = 8;
const levelButtons = document.querySelectorAll("[data-level]");
let state = null; // while this screen is shown

function readingOf(latest, isRunning) {
  if (!isRunning) return "Stopped.";
  if (!latest) return "Waiting for the first window …";
  if (latest.load === null) return `No reading: ${latest.quality}.`;
  return `How much the last ${history.MEAN_SECONDS} s look like high load. Latest window: ${percent(latest.load)}.`;
}

function draw() {
  if (!state) return;
  const { running, classes, marks } = state.sitting.watch;
  const latest = history.points.at(-1);
  drawDial(byId("dial"), running ? (latest?.mean ?? null) : null, classes);
  setText("reading", readingOf(latest, running));
  byId("reading").classList.toggle("abstains", running && latest?.load === null);

  const span = Number(byId("span").value);
  const end = Math.max(span, latest?.time ?? 0);
  const shown = history.points.filter(({ time }) => time >= end - span);
  drawCourse(byId("course"), shown, marks, end - span, end);
  const reasons = history.reasonsIn(shown).map(([reason, count]) => `${reason} (${count})`);
  setText("abstentions", reasons.length ? `Reasons: ${reasons.join("; ")}.` : "");
}

function showContacts(contacts) {
  drawHead(byId("watch-head"), state.sites, contacts);
  showAdvice("watch-advice", state.sites, contacts);
  setText("watch-contacts", state.source.status === "live" ? summaryOf(contacts) : "No signal");
}

export function update(fresh) {
  const isNew = state?.source.status !== fresh.source.status;
  state = fresh;
  const { code, watch, isTested } = state.sitting;
  if (isNew) showContacts([]);
  setText("watch-about", `Participant ${code} · ${isTested ? "their own, tested decoder" : `${watch.model}, not tested in this sitting`}`);
  setText("scope", watch.scope);
  setList("cautions", watch.cautions);
  setList("marks", watch.marks.slice(-LISTED_MARKS), ({ time, text }) => [html("small", {}, minutesAndSeconds(time)), " ", text]);
  setText("watch-saved", `${watch.running ? "Recording to" : "Saved in"} ${state.watchFolder}`);
  byId("mark").disabled = byId("set-mark").disabled = !watch.running;
  show("stop", watch.running);
  show("again", !watch.running && state.source.status !== "ended");
  show("next", !watch.running);
  show("simulated-level", state.simulatedLevel);
  for (const button of levelButtons) button.ariaPressed = String(button.dataset.level === state.simulatedLevel);
  draw();
}

export function leave() {
  state = null;
}

on("history", ({ points }) => history.replace(points));
on("points", ({ points }) => {
  history.add(points);
  redraw();
});
on("contacts", ({ contacts }) => state && showContacts(contacts));

const redraw = onRedraw(byId("course"), draw);
byId("span").addEventListener("change", redraw);
for (const button of levelButtons) {
  button.addEventListener("click", () => ask("simulate", { level: button.dataset.level }));
}
onSubmit("mark-form", (event) => {
  ask("mark", { text: byId("mark").value, time: now(event.timeStamp) });
  byId("mark").value = "";
});
