// Draws ranges and lists as a strip, from left to right.

import { svg } from "./dom.js";
import { clip } from "./format.js";
import { heatBars, length, paint } from "./parts.js";

const TALLEST = 44;
const TOP = 58;
const BOTTOM = 84;
const MOST_CAPTIONS = 6;

const box = (kind, { from, to }, top, bottom, index) =>
  svg("rect", {
    class: kind,
    x: length(from),
    width: length(to - from),
    y: top,
    height: bottom - top,
    "data-arc": index,
  });

const placed = (at, y, ...shapes) => svg("svg", { x: length(at), y }, shapes);

/** Where zones or buckets start; or, if there are none, the bounds. Only those that have room. */
function captions({ sections, arcs }) {
  const all = sections.length > 0 ? sections : arcs.map(({ from, lower }) => ({ from, name: lower }));
  const room = 1 / (MOST_CAPTIONS + 2);
  let free = 0;
  return all.filter(({ from, name }) => {
    if (!name || from < free || from > 1.001 - room) return false;
    free = from + room - 0.001;
    return true;
  });
}

const caption = ({ from, name }) =>
  placed(
    from,
    BOTTOM,
    svg("path", { class: "tick", d: "M0,2V20" }),
    svg("text", { class: "bound", x: 5, y: 15 }, clip(name.replace(/ 00:00:00(\+00)?$/, ""), 14)),
  );

const label = (view, { from, to, node }) =>
  placed(
    (from + to) / 2,
    (TOP + BOTTOM) / 2,
    svg("text", { class: `label ${paint(view, node)}` }, clip(node, Math.floor((to - from) * 80))),
  );

export function strip(view, keyspace, { chosen, markers, pins }) {
  const { arcs, strays } = keyspace;
  const kind = arcs.length <= 120 ? "arc parted" : "arc";
  return svg(
    "svg",
    { class: "strip", height: BOTTOM + 22, "aria-hidden": true },
    arcs.map((arc, i) => box(`${kind} ${paint(view, arc.node)}`, arc, TOP, BOTTOM, i)),
    strays.map((span) => box("strays", span, BOTTOM + 1, BOTTOM + 5)),
    heatBars(keyspace).map((bar) => box(`${bar.kind} parted`, bar, TOP - 2 - TALLEST * bar.height, TOP - 1)),
    arcs.filter(({ from, to }) => to - from > 0.05).map((arc) => label(view, arc)),
    captions(keyspace).map(caption),
    chosen && box("chosen", chosen, TOP, BOTTOM),
    pins.map(({ at, shape }) => placed(at, TOP, shape)),
    markers.map(({ at, shape }) => placed(at, 10, svg("path", { class: "stem", d: `M0,0V${TOP - 10}` }), shape)),
  );
}
