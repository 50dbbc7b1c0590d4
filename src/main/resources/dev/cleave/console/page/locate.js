// "Where does this key live?"

import * as api from "./api.js";
import { html, show } from "./dom.js";
import { sentence } from "./format.js";
import { code, nodeTag, row } from "./parts.js";

export function fillChoices(form, view) {
  const { keyspace, key } = form.elements;
  const chosen = keyspace.value;
  show(
    keyspace,
    view.keyspaces.map(({ name }) => html("option", { value: name }, name)),
  );
  const current = view.keyspaces.find(({ name }) => name === chosen) ?? view.keyspaces[0];
  if (current && keyspace.value !== current.name) keyspace.value = current.name;
  key.placeholder = current?.keyType.includes(",") ? `{${current.keyType}}` : (current?.keyType ?? "no keyspace yet");
  for (const control of form.elements) control.disabled = !current;
}

export async function lookUp(form) {
  const keyspace = form.elements.keyspace.value;
  const key = form.elements.key.value;
  try {
    return { keyspace, key, ...(await api.locate(keyspace, key)) };
  } catch (refusal) {
    return { error: refusal.message };
  }
}

export function located(view) {
  if (!view.located) return null;
  const { key, node, error } = view.located;
  if (error) return html("p", { class: "alert" }, sentence(error));
  return row(
    html("span", { class: "number found", "aria-hidden": true }, "?"),
    html("span", { class: "subject" }, code(key), " lives on ", nodeTag(view, node)),
  );
}
