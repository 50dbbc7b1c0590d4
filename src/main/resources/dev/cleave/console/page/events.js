// What Cleave has done by itself, and why.

import { html } from "./dom.js";
import { duration } from "./format.js";
import { empty, list, quiet, row } from "./parts.js";

const item = (event) => [
  row(
    html("span", { class: event.action === "fail" ? "pill bad" : "pill" }, event.action),
    html("span", { class: "subject" }, event.subject, quiet(` in ${event.keyspace}`)),
    html("span", { class: "figures quiet" }, `${duration(event.age)} ago`),
  ),
  html("p", { class: "quiet" }, event.reason),
];

export function events(view) {
  if (view.events.length === 0) return empty("No events", "What Cleave splits, merges or moves by itself shows here.");
  return list(view.events.map(item));
}
