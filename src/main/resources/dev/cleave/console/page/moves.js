// Moves under way, and the last that have ended.

import { html } from "./dom.js";
import { bytes, count, duration, millis, percent, plural } from "./format.js";
import { code, empty, list, meter, nodeTag, paint, quiet, row } from "./parts.js";

const COPYING = ["planned", "copying", "catching_up"];

/** The expected size is an estimate, so only the change of owner makes a move whole. */
function progress({ state, bytes, expectedBytes }) {
  return COPYING.includes(state) ? Math.min(0.99, bytes / Math.max(1, expectedBytes)) : 1;
}

function facts(move) {
  const copying = COPYING.includes(move.state);
  return [
    copying ? `${bytes(move.bytes)} of about ${bytes(move.expectedBytes)}` : bytes(move.bytes),
    copying && move.rate > 0 ? `${bytes(move.rate)}/s` : `${count(move.rows)} rows`,
    move.moves > 1 && plural(move.moves, "partition"),
    move.pauseMs > 0 && `paused ${millis(move.pauseMs)}`,
    move.endedAgo !== null && `${duration(move.endedAgo)} ago`,
  ].filter(Boolean);
}

function item(view, move) {
  const state = move.state.replace("_", " ") + (move.state === "copying" ? ` ${percent(progress(move))}` : "");
  const kind = { done: "good", failed: "bad", cancelled: "unknown" }[move.state] ?? "busy";
  const route = [nodeTag(view, move.source), move.target !== move.source && [quiet(" → "), nodeTag(view, move.target)]];
  return [
    row(
      html("span", { class: "subject" }, route, quiet(` in ${move.keyspace}`)),
      html("span", { class: `pill ${kind}` }, state),
    ),
    COPYING.includes(move.state) && html("div", { class: paint(view, move.target) }, meter(progress(move))),
    html("p", { class: "quiet" }, facts(move).join(" · ")),
    move.remark && html("p", { class: "advice" }, move.remark),
  ];
}

export function moves(view) {
  if (view.moves.length === 0)
    return empty("Nothing is moving", code("CALL cleave.rebalance()"), " evens out the nodes.");
  return list(view.moves.map((move) => item(view, move)));
}
