// Fitting the headset, and saying who wears it.

import { showAdvice, summaryOf } from "../contacts.js";
import { button, byId, html, onSubmit, setList, setText, show } from "../dom.js";
import { drawHead } from "../drawings/head.js";
import { Traces } from "../drawings/traces.js";
import { ask, on } from "../socket.js";

const traces = new Traces(byId("traces"));
let sites = null; // while this screen is shown
let suggested = "";

function showContacts(contacts) {
  drawHead(byId("fit-head"), sites, contacts);
  setText("fit-summary", summaryOf(contacts));
  showAdvice("advice", sites, contacts);
}

function earlierEntry({ code, done, date }) {
  const about = html("span", {}, html("strong", {}, `Participant ${code}`), ` did ${done} blocks `, html("small", {}, date));
  return [about, button("Resume", () => ask("enrol", { code, path: "resume" }), { "aria-label": `Resume ${code}` })];
}

export function update(state) {
  const isNew = JSON.stringify(state.sites) !== JSON.stringify(sites);
  sites = state.sites;
  if (isNew) {
    traces.reset(sites);
    showContacts([]);
  }
  if (state.code !== suggested) byId("code").value = suggested = state.code;
  setText("skip", state.hasDecoder ? "Watch with your decoder" : "Skip it, and rest for 1 minute");
  show("enrol", !state.sitting);
  show("refitted", state.sitting);
  show("earlier", !state.sitting && state.resumable.length);
  setList("resumable", state.resumable, earlierEntry);
  // One that was just cut off is what the user has come back for, so it stands first.
  const next = byId(state.resumable[0]?.isFinished === false ? "fitting" : "refitted");
  if (next.previousElementSibling.id !== "earlier") next.before(byId("earlier"));
}

export function leave() {
  sites = null;
}

on("contacts", ({ contacts }) => sites && showContacts(contacts));
on("traces", (message) => sites && traces.add(message.traces, message.rate));
onSubmit("enrol", ({ submitter }) => ask("enrol", { code: byId("code").value, path: submitter.value }));
