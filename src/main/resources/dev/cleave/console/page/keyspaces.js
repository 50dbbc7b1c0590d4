// A card for each keyspace: its map, the nodes' shares, and a line about the part that is pointed at.

import { html, svg } from "./dom.js";
import { percent, plural, rate, sum, whole } from "./format.js";
import { code, empty, nodeTag, paint, quiet, row, table } from "./parts.js";
import { ring } from "./ring.js";
import { strip } from "./strip.js";

const SLOTS = 16_384;

const isRing = ({ scheme }) => scheme === "hash" || scheme === "ring";

const badge = (kind, text) => svg("g", { class: `marker ${kind}` }, svg("circle", { r: 9 }), svg("text", {}, text));

/** Hot keys bear their numbers in the list. */
function markers(view, keyspace) {
  const hot = view.hotKeys.map((key, i) => ({ ...key, shape: badge("hot", i + 1) }));
  const found = view.located?.node ? [{ ...view.located, shape: badge("found", "?") }] : [];
  return [...hot, ...found].filter((marker) => marker.keyspace === keyspace.name && marker.at !== null);
}

function describe(keyspace, arc) {
  if (keyspace.coarse) return `at ${(50 * (arc.from + arc.to)).toFixed(1)}% of the map`;
  if (keyspace.ordered) return `${arc.lower ?? "the start"} to ${arc.upper ?? "the end"}`;
  if (keyspace.scheme !== "hash") return `${(100 * (arc.to - arc.from)).toFixed(2)}% of the map`;
  const first = Math.floor(arc.from * SLOTS);
  return `slots ${whole(first)} to ${whole(Math.max(first, Math.ceil(arc.to * SLOTS) - 1))}`;
}

function readout(view, keyspace, arc) {
  if (arc) {
    const section = keyspace.sections.findLast(({ from }) => from <= arc.from);
    const facts = [section?.name, describe(keyspace, arc), `${rate(arc.rate)} requests/s`];
    return [nodeTag(view, arc.node), facts.filter(Boolean).join(" · ")];
  }
  const key = (kind, text) => html("span", { class: `key ${kind}` }, text);
  return [
    sum(keyspace.heat) > 0 ? key("heat", "traffic") : quiet("no traffic lately"),
    keyspace.pins.length > 0 && key("pin", "isolated key"),
    keyspace.strays.length > 0 && key("strays", "moving"),
    keyspace.coarse && quiet(`simplified to ${whole(keyspace.arcs.length)} parts`),
  ];
}

function shares(view, keyspace) {
  const total = sum(keyspace.heat);
  const owners = view.nodes.map(({ name }) => keyspace.owners.find(({ node }) => node === name)).filter(Boolean);
  const rows = owners.map((owner) => [
    nodeTag(view, owner.node),
    keyspace.ordered ? whole(owner.partitions) : percent(owner.share),
    total > 0 ? percent(owner.rate / total) : "–",
  ]);
  return html("div", { class: "shares" }, table("", ["node", keyspace.ordered ? "ranges" : "map", "traffic"], rows));
}

function card(view, keyspace) {
  const { name, scheme, inside, salt, keyType, tables, partitions } = keyspace;
  const chosen = view.cursor?.keyspace === name ? keyspace.arcs[view.cursor.arc] : null;
  const pins = keyspace.pins.map(({ at, node }) => ({
    at,
    shape: svg("path", { class: `pin ${paint(view, node)}`, d: "M0,-7L7,0L0,7L-7,0Z" }),
  }));
  const figure = html(
    "div",
    { class: "map", tabindex: 0, role: "group", "aria-label": `Map of ${name}. Arrow keys step through it.` },
    (isRing(keyspace) ? ring : strip)(view, keyspace, { chosen, pins, markers: markers(view, keyspace) }),
  );
  return html(
    "article",
    { class: `card keyspace ${isRing(keyspace) ? "round" : "flat"}`, "data-keyspace": name },
    row(
      html("h2", {}, name),
      html("span", { class: "pill" }, scheme, inside && ` of ${inside}`, salt && `, salt ${salt}`),
      keyspace.autopilot && html("span", { class: "pill busy" }, "autopilot"),
      quiet(`${keyType} · ${plural(tables, "table")} · ${plural(partitions, "partition")}`),
    ),
    html("div", { class: "drawing" }, figure, shares(view, keyspace)),
    html("p", { class: "readout", "aria-live": chosen ? "polite" : "off" }, readout(view, keyspace, chosen)),
  );
}

export function keyspaces(view) {
  if (view.keyspaces.length === 0) {
    const advice = ["Every table lies on home. Begin with ", code("CALL cleave.shard_table('orders', 'tenant_id')")];
    return html("article", { class: "card flat" }, empty("No keyspaces yet", advice));
  }
  const rest = view.cluster.keyspaces - view.keyspaces.length;
  const ringsFirst = [...view.keyspaces].sort((a, b) => isRing(b) - isRing(a));
  return [
    ringsFirst.map((keyspace) => card(view, keyspace)),
    rest > 0 && html("p", { class: "quiet flat" }, `${plural(rest, "more keyspace")} in `, code("cleave.keyspaces")),
  ];
}

/** Calls back with the part of a map that the pointer or the arrow keys have come to, or with null. */
export function followCursor(panel, currentView, moved) {
  const nameOf = (event) => event.target.closest("[data-keyspace]")?.dataset.keyspace;
  panel.addEventListener("pointerover", (event) => {
    const { arc } = event.target.dataset;
    moved(arc ? { keyspace: nameOf(event), arc: Number(arc) } : null);
  });
  panel.addEventListener("focusin", (event) => {
    if (event.target.matches(".map:focus-visible")) moved({ keyspace: nameOf(event), arc: 0 });
  });
  panel.addEventListener("focusout", () => moved(null));
  panel.addEventListener("keydown", (event) => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (!step || !event.target.matches(".map")) return;
    const { keyspaces, cursor } = currentView();
    const { name, arcs } = keyspaces.find((keyspace) => keyspace.name === nameOf(event));
    moved({ keyspace: name, arc: ((cursor?.arc ?? 0) + step + arcs.length) % arcs.length });
  });
}
