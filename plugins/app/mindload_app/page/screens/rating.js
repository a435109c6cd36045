// The participant's own rating of a block.

import { button, byId, setText } from "../dom.js";
import { ask } from "../socket.js";

const RATINGS = [1, 2, 3, 4, 5, 6, 7, 8, 9];

const rate = (rating) => ask("rate", { rating });

export function update({ sitting: { done, planned } }) {
  setText("rating-progress", `Press a number.${done < planned ? ` Block ${done + 1} of ${planned} then begins.` : " That was the last block."}`);
}

export function press({ key }) {
  if (RATINGS.includes(Number(key))) rate(Number(key));
}

byId("scale").append(...RATINGS.map((rating) => button(String(rating), () => rate(rating))));
