// Choosing where the signal comes from.

import { button, byId, html, onSubmit, setList, setText, show } from "../dom.js";
import { ask } from "../socket.js";

const ADDRESSES = {
  serial_port: ["Port of its dongle", "COM3 or /dev/ttyUSB0"],
  mac_address: ["Bluetooth address", "optional"],
  serial_number: ["Serial number", "optional"],
};
let boards = [];

const connect = (kind, name = "") => ask("connect", { choice: { kind, name, channels: byId("channels").value } });

function showAddress() {
  const address = ADDRESSES[boards[byId("board").selectedIndex].address];
  show("address-field", address);
  setText("address-name", address?.[0] ?? "");
  byId("address").placeholder = address?.[1] ?? "";
}

function streamEntry({ name, about, isEeg }) {
  const description = html("span", {}, html("strong", {}, name), " ", html("small", {}, about));
  const attributes = { class: isEeg ? "primary" : "", "aria-label": `Connect to ${name}` };
  return [description, button("Connect", () => connect("stream", name), attributes)];
}

export function update(state) {
  show("connecting", state.source);
  show("choices", !state.source);
  setText("connecting-to", state.source?.title ?? "");
  if (state.notice) byId("wiring").open = true; // channels without names are the likeliest cause
  if (!boards.length) {
    boards = state.boards;
    byId("board").append(...boards.map(({ name, title }) => new Option(title, name)));
    showAddress();
  }
  const none = ["None was found. Start the headset's sender, and look again."];
  if (state.streams?.length) setList("streams", state.streams, streamEntry);
  else setList("streams", state.streams ? none : []);
  setText("search", state.isSearching ? "Looking …" : "Look for streams");
}

byId("board").addEventListener("change", showAddress);
byId("search").addEventListener("click", () => ask("search"));
byId("simulate").addEventListener("click", () => connect("simulated"));
onSubmit("board-form", () => connect("board", `${byId("board").value}=${byId("address").value}`));
onSubmit("replay-form", () => connect("replay", byId("replay").value));
