// A card for each node.

import { html, svg } from "./dom.js";
import { bytes, rate } from "./format.js";
import { length, meter, paint, quiet, row } from "./parts.js";
import { isDown } from "./status.js";

const OVERLOADED = 1.5;

const figure = (term, value) => html("div", {}, html("dt", {}, term), html("dd", {}, value));

function load(node, down) {
  if (down) return html("span", { class: "pill bad" }, "down");
  if (!node.load) return quiet("idle");
  return html(
    "span",
    { class: node.load >= OVERLOADED ? "load high" : "load" },
    html("strong", {}, `${node.load.toFixed(2)}×`),
    " mean load",
  );
}

function card(view, node, scale) {
  const size = view.sizes[node.name];
  const facts = [node.zone, node.weight !== 1 && `weight ${node.weight}`].filter(Boolean);
  return html(
    "article",
    { class: `card node ${paint(view, node.name)}`, "data-node": node.name, tabindex: 0, "aria-label": node.name },
    row(html("h2", { class: "node-tag", title: node.url }, node.name), load(node, isDown(view.health, node.name))),
    meter((node.load ?? 0) / scale, svg("rect", { class: "mean", x: length(1 / scale) })),
    row(
      html("dl", {}, figure("requests/s", rate(node.rate)), size !== undefined && figure("on disk", bytes(size))),
      quiet(facts.join(" · ")),
    ),
  );
}

export function nodes(view) {
  const scale = Math.max(2, ...view.nodes.map((node) => node.load ?? 0));
  return view.nodes.map((node) => card(view, node, scale));
}
