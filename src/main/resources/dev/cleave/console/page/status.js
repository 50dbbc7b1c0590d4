// The line at the top, and the banner that says what does not answer.

import { html } from "./dom.js";
import { plural, rate, sentence, sum } from "./format.js";
import { quiet } from "./parts.js";

export const isDown = (health, node) => health?.nodes[node] === "DOWN";

const nodesDown = (health) => Object.keys(health?.nodes ?? {}).filter((node) => isDown(health, node));

function verdict({ health, failure, paused }) {
  const down = nodesDown(health);
  if (paused) return ["unknown", "Paused"];
  if (down.length > 0) return ["bad", `${plural(down.length, "node")} down`];
  if (failure) return ["bad", "No answer"];
  return health ? ["good", "All nodes up"] : ["unknown", "Checking"];
}

export function summary(view) {
  const [kind, text] = verdict(view);
  const pill = html("span", { class: `pill ${kind}` }, text);
  if (!view.cluster) return pill;
  const { database, routers, role } = view.cluster;
  const requests = sum(view.nodes.map((node) => node.rate));
  return [
    html("strong", {}, database),
    pill,
    quiet(`${plural(view.nodes.length, "node")} · ${plural(routers, "router")} · ${rate(requests)} requests/s`),
    html("span", { class: "quiet role" }, role),
  ];
}

export function trouble({ health, failure, readAt }) {
  const down = nodesDown(health);
  const lines = [
    down.length === 1 && `Node ${down[0]} does not answer. Statements that need it fail.`,
    down.length > 1 && `Nodes ${new Intl.ListFormat("en").format(down)} do not answer. Statements that need them fail.`,
    failure && !down.includes("home") && sentence(failure),
    failure && readAt && `What you see is from ${readAt.toLocaleTimeString()}.`,
  ].filter(Boolean);
  return lines.length > 0 && html("p", { class: "alert" }, lines.join(" "));
}
