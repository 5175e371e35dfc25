// Requests to the server, one at a time and in the order made. It saves each edit before it answers.
"use strict";

const TOKEN = new URLSearchParams(location.search).get("token");
const STOPPED = "The editor has stopped. Each edit that you saw is saved: run the same command again to go on.";
const otherTabs = new BroadcastChannel("edits");
const connection = { queue: Promise.resolve(), waiting: 0, toastTimer: 0 };

const sentence = (text) => text[0].toUpperCase() + text.slice(1);

function toast(text, refused = false, lasting = false) {
  Object.assign(byId("toast"), { textContent: text, hidden: !text, className: refused ? "refused" : "" });
  clearTimeout(connection.toastTimer);
  if (!lasting) connection.toastTimer = setTimeout(() => (byId("toast").hidden = true), refused ? 6000 : 2500);
}

async function fetchReply(path, values) {
  const options = values ? { method: "POST", body: JSON.stringify({ ...values, revision: scan.revision }) } : {};
  const response = await fetch(path, { ...options, headers: { "X-Token": TOKEN } }).catch(() => null);
  if (!response || response.status === 403) {
    say(STOPPED);
    return { error: "the editor has stopped" };
  }
  return response.ok ? response.json() : { error: "that failed, and the terminal says why" };
}

// The reply, once its labels are shown. It has an `error` if the request was refused.
function request(path, values) {
  document.body.classList.toggle("busy", ++connection.waiting);
  connection.queue = connection.queue.then(async () => {
    const slow = setTimeout(() => toast("Working…", false, true), 600);
    const reply = await fetchReply(path, values).catch(() => ({ error: "the answer was cut short: reload the page" }));
    clearTimeout(slow);
    if (byId("toast").textContent === "Working…") toast("");
    if (reply.labels !== undefined && reply.revision !== scan.revision) follow(reply);
    document.body.classList.toggle("busy", --connection.waiting);
    return reply;
  });
  return connection.queue;
}

function follow(reply) {
  if (reply.drawing !== scan.drawing) return location.reload();
  const { revision, undo, redo, frame, chosen } = reply;
  Object.assign(scan, { revision, undo, redo, frame }).relabel(reply);
  const shown = scan.segments.find(({ id }) => id === chosen);
  if (shown && !isSwitchedOn(shown)) byId(`show-${shown.kind}`).checked = true;
  refresh(state.isolated || !shown ? state.chosen?.id : chosen);
}

async function edit(action, values = {}) {
  const undone = action === "undo" ? scan.undo : null;
  const reply = await request("/edit", { action, ...values });
  if (reply.error) toast(sentence(reply.error), true);
  else {
    toast(undone ? `Undone: ${undone}` : `Saved: ${reply.undo}`);
    otherTabs.postMessage(reply.revision);
  }
  return !reply.error;
}

otherTabs.onmessage = window.onfocus = () => request("/state");
window.onbeforeunload = (event) => {
  if (connection.waiting > 1) event.preventDefault(); // those behind the first have not been sent
};
