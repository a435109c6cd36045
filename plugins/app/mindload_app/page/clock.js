// The server's clock, in seconds of signal. Events are stamped with it here, so their way to the server adds no delay.

import { ask, on } from "./socket.js";

const PINGS = 8; // of which the quickest counts
const PING_MS = 2000;
let pongs = [];
let offset = NaN;
let speed = 1;

const ping = () => ask("ping", { sent: performance.now() });

/** The clock now, or at a time of `performance.now()` such as an event's. NaN until the server has answered. */
export const now = (time = performance.now()) => speed * (time / 1000 + offset);

on("open", () => {
  pongs = [];
  ping();
});

on("pong", ({ sent, time }) => {
  const received = performance.now();
  pongs = [...pongs, { delay: received - sent, offset: time - (sent + received) / 2000 }].slice(-PINGS);
  offset = pongs.reduce((best, pong) => (pong.delay < best.delay ? pong : best)).offset;
  if (pongs.length < PINGS) ping();
});

on("state", (state) => (speed = state.speed));

setInterval(ping, PING_MS);
