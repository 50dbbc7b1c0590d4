// The statements that cost the most visits to further nodes.

import { html } from "./dom.js";
import { count, millis } from "./format.js";
import { empty, table } from "./parts.js";

export function statements(view) {
  if (view.statements.length === 0) return empty("Nothing fans out", "Every statement so far has needed one node.");
  const rows = view.statements.map(({ query, nodes, calls, meanMs }) => [
    html("code", { title: query }, query),
    nodes.toFixed(1),
    count(calls),
    millis(meanMs),
  ]);
  return table("statements", ["statement", "nodes", "calls", "mean"], rows);
}
