// What surrounds every screen: the steps, the source, and any notice.

import { byId, say } from "./dom.js";
import { on } from "./socket.js";

const STEPS = { instructions: "calibrate", block: "calibrate", rating: "calibrate", rest: "calibrate", judging: "judge", verdict: "judge" };
const ORIGINS = {
  simulated: "Simulated signal. This is not real EEG, and says nothing about anyone's workload.",
  replayed: "Replayed recording. The signal does not follow what happens on this screen.",
};
const TROUBLES = {
  lost: "No signal is arriving. Check the headset and its sender. The app goes on by itself when the signal returns.",
  ended: "The signal has ended. All that was recorded is saved.",
};

export function showFrame({ screen, source, notice }) {
  for (const step of byId("steps").children) {
    step.ariaCurrent = step.dataset.step === (STEPS[screen] ?? screen) ? "step" : null;
  }
  say("source", source?.title);
  byId("source").classList.toggle("live", source?.status === "live");
  say("origin", ORIGINS[source?.origin]);
  say("trouble", TROUBLES[source?.status]);
  say("notice", notice);
}

export function showOffline() {
  showFrame({});
  say("trouble", "mindload app is not running. All that it recorded is saved. Start it again, and this page returns.");
}

on("refused", ({ why }) => say("notice", why));
