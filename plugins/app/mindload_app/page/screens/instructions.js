// The task's rules, its practice, and how far the calibration has come.

import { byId, setText } from "../dom.js";
import { ask } from "../socket.js";

export function update({ sitting: { code, done, planned, practised } }) {
  for (const level of ["low", "high"]) {
    const [right, letters] = practised[level] ?? [];
    setText(`practised-${level}`, letters ? `${right} of ${letters} were right` : "");
  }
  setText("progress-text", `Participant ${code}: ${done} of ${planned} blocks are done`);
  Object.assign(byId("progress"), { max: planned, value: done });
  setText("begin", done ? "Go on with the calibration" : "Start the calibration");
}

for (const button of document.querySelectorAll("[data-practise]")) {
  button.addEventListener("click", () => ask("practise", { level: button.dataset.practise }));
}
