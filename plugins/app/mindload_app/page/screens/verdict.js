// Whether the person's decoder works, and the evidence. The server words it.

import { byId, html, setList, setText, show } from "../dom.js";
import { drawBlocks, drawScores } from "../drawings/evidence.js";
import { percent } from "../format.js";

const SIGNS = { works: "✓", blinks: "!", muscle: "!" };
const TASKS = { low: "Easy", high: "Hard" };

function behaviourRow([level, { answered, correct, rating }]) {
  const cells = [percent(answered), percent(correct), rating?.toFixed(1) ?? "–"].map((text) => html("td", {}, text));
  return html("tr", {}, html("th", {}, html("span", { class: `dot ${level}` }), TASKS[level]), ...cells);
}

export function update({ dataset, hasDecoder, sitting: { verdict, canAdd, decoderFile } }) {
  const works = verdict.outcome === "works";
  byId("outcome").dataset.outcome = verdict.outcome;
  setText("outcome-sign", SIGNS[verdict.outcome] ?? "×");
  setText("headline", verdict.headline);
  setText("summary", verdict.summary);
  setText("verdict-advice", verdict.advice);
  setList("notes", verdict.notes);

  show("use", works);
  show("more", canAdd);
  show("instead", !works && !hasDecoder);
  byId("more").classList.toggle("primary", verdict.outcome === "fails");

  show("evidence", verdict.scores.length);
  drawBlocks(byId("block-chart"), verdict.blocks);
  drawScores(byId("score-chart"), verdict.scores);
  byId("behaviour").replaceChildren(...Object.entries(verdict.behaviour).map(behaviourRow));
  setText("command", `mindload measure --dataset ${dataset}`);
  show("decoder-saved", decoderFile);
  setText("decoder-file", decoderFile ?? "");
}
