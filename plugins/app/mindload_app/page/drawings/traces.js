// The last seconds of every channel, from the front of the head to its back.

import { cleared, line, onRedraw } from "./canvas.js";

const SECONDS = 6;
const LANE_MICROVOLTS = 100;
const LABEL_WIDTH = 44;
const FOOT = 20;

export class Traces {
  constructor(canvas) {
    this.canvas = canvas;
    this.redraw = onRedraw(canvas, () => this.draw());
    this.reset([]);
  }

  reset(sites) {
    const row = ({ y }) => Math.round(-8 * y);
    const order = sites.toSorted((one, other) => row(one) - row(other) || one.x - other.x);
    this.places = order.map((site) => sites.indexOf(site));
    this.names = order.map(({ name }) => name);
    this.samples = order.map(() => []);
    this.size = 1;
  }

  /** `fresh` has each channel's next samples, in µV. */
  add(fresh, rate) {
    if (fresh.length !== this.names.length) return;
    this.size = SECONDS * rate;
    this.samples = this.samples.map((old, channel) => old.concat(fresh[this.places[channel]]).slice(-this.size));
    this.redraw();
  }

  draw() {
    const { context, width, height, colour } = cleared(this.canvas);
    const lane = (height - FOOT) / (this.names.length + 1);
    const step = (width - LABEL_WIDTH) / this.size;
    const labelEvery = Math.ceil(12 / lane);
    context.fillStyle = colour("muted");
    context.strokeStyle = colour("accent");
    this.samples.forEach((samples, channel) => {
      const middle = (channel + 1) * lane;
      const left = width - samples.length * step;
      // Clipped, so that one bad electrode does not hide the others.
      const rise = (microvolts) => lane * Math.max(-1, Math.min(1, microvolts / LANE_MICROVOLTS));
      if (channel % labelEvery === 0) context.fillText(this.names[channel], 0, middle);
      line(context, samples.map((microvolts, place) => [left + place * step, middle - rise(microvolts)]));
    });
    context.textAlign = "right";
    context.fillText(`The last ${SECONDS} s. Lines lie ${LANE_MICROVOLTS} µV apart.`, width, height - 7);
  }
}
