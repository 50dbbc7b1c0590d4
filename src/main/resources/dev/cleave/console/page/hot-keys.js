// The keys that take the most traffic, numbered as on the maps.

import { html } from "./dom.js";
import { clip, percent, rate } from "./format.js";
import { code, empty, list, nodeTag, quiet, row } from "./parts.js";

const item = (view, hot, number) => [
  row(
    html("span", { class: "number" }, number),
    html(
      "span",
      { class: "subject" },
      code(clip(hot.key ?? "NULL", 48)),
      quiet(` in ${hot.keyspace} on `),
      nodeTag(view, hot.node),
    ),
    html("span", { class: "figures" }, quiet(`${rate(hot.rate)}/s `), html("strong", {}, percent(hot.share))),
  ),
  html("p", { class: "advice" }, hot.advice, hot.sql && code(hot.sql)),
];

export function hotKeys(view) {
  if (view.hotKeys.length === 0) return empty("No hot keys", "No single key stands out from the traffic.");
  return list(view.hotKeys.map((hot, i) => item(view, hot, i + 1)));
}
