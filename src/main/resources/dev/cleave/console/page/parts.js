// What several panels have in common.

import { html, svg } from "./dom.js";
import { sum } from "./format.js";

const COLOURS = 8;

/** The classes that colour an element as its node. While one node is singled out, the others fade. */
export function paint(view, node) {
  const index = view.nodes.findIndex(({ name }) => name === node);
  const pale = Math.floor(index / COLOURS) % 2 === 1;
  const faded = view.spotlight && view.spotlight !== node;
  return `colour-${index % COLOURS}${pale ? " pale" : ""}${faded ? " faded" : ""}`;
}

/** A node's colour never stands without its name. */
export const nodeTag = (view, node) => html("span", { class: `node-tag ${paint(view, node)}` }, node);

export const length = (share) => `${100 * Math.min(1, share)}%`;

/** A bar that repeats a figure which stands beside it. */
export const meter = (share, ...marks) =>
  svg(
    "svg",
    { class: "meter", "aria-hidden": true },
    svg("rect", { class: "track", width: "100%" }),
    svg("rect", { class: "level", width: length(share) }),
    marks,
  );

export const empty = (headline, ...detail) =>
  html("p", { class: "empty" }, html("strong", {}, headline), html("span", {}, detail));

export const code = (text) => html("code", {}, text);

export const quiet = (...text) => html("span", { class: "quiet" }, text);

export const row = (...cells) => html("div", { class: "row" }, cells);

export const list = (items) =>
  html(
    "ul",
    { class: "items" },
    items.map((item) => html("li", {}, item)),
  );

/** The first cell of each row is its heading. */
export function table(kind, headings, rows) {
  const headingCells = headings.map((heading) => html("th", { scope: "col" }, heading));
  const line = ([first, ...rest]) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, first),
      rest.map((cell) => html("td", {}, cell)),
    );
  return html(
    "table",
    { class: kind },
    html("thead", {}, html("tr", {}, headingCells)),
    html("tbody", {}, rows.map(line)),
  );
}

/** A keyspace's heat as bars from 0 to 1. The square root keeps the others in sight beside a hot key. */
export function heatBars({ heat }) {
  const mean = sum(heat) / heat.length;
  const top = Math.max(...heat, 4 * mean);
  return heat
    .map((rate, i) => ({
      from: i / heat.length,
      to: (i + 1) / heat.length,
      height: Math.sqrt(rate / top),
      kind: `heat ${rate < Math.max(1, 2 * mean) ? "" : rate < 4 * mean ? "warm" : "hot"}`,
    }))
    .filter(({ height }) => height > 0);
}
