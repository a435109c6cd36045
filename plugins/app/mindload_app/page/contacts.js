// What an electrode's condition means, and what to do about it.

import { html, setList } from "./dom.js";

export const CONDITIONS = {
  lost: { sign: "×", is: "sending no samples", remedy: "Move nearer to the receiver, and check the battery." },
  flat: { sign: "×", is: "flat", remedy: "Check the cable, and that the electrode touches the skin." },
  faint: { sign: "!", is: "too faint for EEG", remedy: "Seat it on the scalp, and wipe off gel that joins it to the reference." },
  noisy: { sign: "!", is: "noisy", remedy: "Part the hair, press it onto the skin, and add gel or saline." },
  hum: { sign: "!", is: "picking up mains hum", remedy: "Improve its contact, and keep its cable away from power leads." },
  good: { sign: "✓" },
};

export function summaryOf(contacts) {
  const good = contacts.filter(({ condition }) => condition === "good").length;
  if (!contacts.length) return "Waiting for the signal";
  return good === contacts.length ? `All ${good} electrodes are good` : `${good} of ${contacts.length} electrodes are good`;
}

/** A heading and a remedy for each kind of fault that some electrodes have. */
function adviceOn(sites, contacts) {
  const faults = Object.entries(CONDITIONS).filter(([name]) => name !== "good");
  const advice = faults.flatMap(([name, { is, remedy }]) => {
    const names = sites.filter((_, place) => contacts[place]?.condition === name).map((site) => site.name);
    return names.length ? [[`${names.join(", ")} ${names.length > 1 ? "are" : "is"} ${is}.`, remedy]] : [];
  });
  const bad = contacts.filter(({ condition }) => condition !== "good").length;
  const shared = ["Most electrodes are bad.", "Sit still and loosen the jaw. If that does not help, check the reference and ground electrodes, and the signal's --units."];
  return bad > contacts.length / 2 ? [shared, ...advice] : advice;
}

export function showAdvice(id, sites, contacts) {
  setList(id, adviceOn(sites, contacts), ([fault, remedy]) => [html("strong", {}, fault), " ", remedy]);
}
