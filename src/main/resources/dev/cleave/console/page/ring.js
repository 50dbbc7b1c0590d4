// Draws tokens as a ring, clockwise from the top.

import { svg } from "./dom.js";
import { clip, rate, sum } from "./format.js";
import { heatBars, paint } from "./parts.js";

const INNER = 64;
const OUTER = 86;
const HEAT = 89;
const TALLEST = 32;
const EDGE = 136;

const point = (at, radius) => [Math.sin(2 * Math.PI * at) * radius, -Math.cos(2 * Math.PI * at) * radius];

/** Each edge is drawn in halves, because one arc cannot close a circle. */
function sector(kind, { from, to }, inner, outer, index) {
  const middle = (from + to) / 2;
  const along = (radius, sweep, ...stops) =>
    stops.map((at) => `A${radius},${radius} 0 0 ${sweep} ${point(at, radius)}`);
  const d = [
    `M${point(from, outer)}`,
    along(outer, 1, middle, to),
    `L${point(to, inner)}`,
    along(inner, 0, middle, from),
  ];
  return svg("path", { class: kind, d: `${d.flat().join("")}Z`, "data-arc": index });
}

const placed = (at, radius, shape) => svg("g", { transform: `translate(${point(at, radius)})` }, shape);

function label(view, { from, to, node }) {
  const at = (from + to) / 2;
  const upright = at > 0.25 && at < 0.75 ? 180 : 0;
  const attributes = { class: `label ${paint(view, node)}`, transform: `rotate(${360 * at + upright})` };
  return placed(
    at,
    (INNER + OUTER) / 2,
    svg("text", attributes, clip(node, Math.floor(Math.min(8, (to - from) * 75)))),
  );
}

export function ring(view, keyspace, { chosen, markers, pins }) {
  const { arcs, heat, strays } = keyspace;
  const slim = ({ from, to }) => ({ from: from + 0.001, to: to - 0.001 });
  const kind = arcs.length > 1 && arcs.length <= 120 ? "arc parted" : "arc";
  return svg(
    "svg",
    { class: "ring", viewBox: [-EDGE, -EDGE, 2 * EDGE, 2 * EDGE], "aria-hidden": true },
    arcs.map((arc, i) => sector(`${kind} ${paint(view, arc.node)}`, arc, INNER, OUTER, i)),
    strays.map((span) => sector("strays", span, INNER - 7, INNER - 3)),
    markers.map(({ at }) => svg("path", { class: "stem", d: `M${point(at, OUTER)}L${point(at, EDGE - 10)}` })),
    heatBars(keyspace).map((bar) => sector(bar.kind, slim(bar), HEAT, HEAT + TALLEST * bar.height)),
    arcs.filter(({ from, to }) => to - from > 0.07).map((arc) => label(view, arc)),
    chosen && sector("chosen", chosen, INNER, OUTER),
    pins.map(({ at, shape }) => placed(at, OUTER, shape)),
    markers.map(({ at, shape }) => placed(at, EDGE - 10, shape)),
    svg("text", { class: "total", y: -6 }, rate(sum(heat))),
    svg("text", { class: "caption", y: 16 }, "requests/s"),
  );
}
