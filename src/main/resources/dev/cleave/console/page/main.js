// Holds the view, which is all that the page knows, and draws every panel from it after each change.

import * as api from "./api.js";
import { show } from "./dom.js";
import { events } from "./events.js";
import { sentence } from "./format.js";
import { hotKeys } from "./hot-keys.js";
import { followCursor, keyspaces } from "./keyspaces.js";
import { fillChoices, located, lookUp } from "./locate.js";
import { moves } from "./moves.js";
import { nodes } from "./nodes.js";
import { statements } from "./statements.js";
import { summary, trouble } from "./status.js";

const INTERVAL_MS = 2000;
const PANELS = { nodes, keyspaces, statements, "hot-keys": hotKeys, moves, located, events };

const element = (id) => document.getElementById(id);
const view = {};

function update(changes) {
  Object.assign(view, changes);
  show(element("summary"), summary(view));
  show(element("trouble"), trouble(view));
  show(element("pause"), view.paused ? "Resume" : "Pause");
  element("panels").hidden = !view.cluster;
  element("panels").classList.toggle("stale", Boolean(view.failure));
  if (!view.cluster) return;
  for (const [id, panel] of Object.entries(PANELS)) show(element(id), panel(view));
  fillChoices(element("locate"), view);
}

/** Loading the page anew leaves nothing of the cluster in it. */
function leave(reason) {
  api.logOut();
  sessionStorage.setItem("farewell", reason);
  location.reload();
}

async function readOverview() {
  const changes = await api.overview().then(
    (overview) => ({ ...overview, failure: null, readAt: new Date() }),
    (refusal) => (refusal.endsSession ? leave(sentence(refusal.message)) : { failure: refusal.message }),
  );
  update(changes);
}

/** Apart from the overview, because it must be heard when home is down, and is slow when any node is. */
async function readHealth() {
  update({ health: await api.health().catch(() => null) });
}

async function poll(read) {
  if (!document.hidden && !view.paused) await read();
  setTimeout(poll, INTERVAL_MS, read);
}

function enter() {
  element("door").hidden = true;
  element("console").hidden = false;
  update({});
  poll(readOverview);
  poll(readHealth);
}

function askForLogin() {
  element("door").hidden = false;
  element("unencrypted").hidden = isSecureContext;
  show(element("refusal"), sessionStorage.getItem("farewell") || null);
  sessionStorage.removeItem("farewell");
  element("login").elements.user.focus();
}

function onSubmit(id, handle) {
  const form = element(id);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = true;
    await handle(form);
    form.ariaBusy = null;
  });
}

onSubmit("login", async (form) => {
  try {
    await api.logIn(form.elements.user.value, form.elements.password.value);
    form.reset();
    enter();
  } catch (refusal) {
    show(element("refusal"), sentence(refusal.message));
    form.elements.password.select();
  }
});
onSubmit("locate", async (form) => update({ located: await lookUp(form) }));
element("locate").addEventListener("change", () => update({}));
element("logout").addEventListener("click", () => leave(""));
element("pause").addEventListener("click", () => update({ paused: !view.paused }));
for (const type of ["pointerover", "focusin"]) {
  element("nodes").addEventListener(type, ({ target }) => update({ spotlight: target.closest(".node")?.dataset.node }));
}
for (const type of ["pointerleave", "focusout"]) {
  element("nodes").addEventListener(type, () => update({ spotlight: null }));
}
followCursor(
  element("keyspaces"),
  () => view,
  (cursor) => (cursor || view.cursor) && update({ cursor }),
);

if (api.hasSession()) enter();
else askForLogin();
