// The editor's tools, its card, and its keys.
"use strict";

const TOOLS = ["select", "pull", "add", "cut", "merge"];
const VERB = matchMedia("(pointer: coarse)").matches ? "Tap" : "Click";
// `raised` is the id of a segment that was chosen from the list, and so may be hidden by others.
const editor = { tool: "select", lasso: false, raised: null };

const toCheck = (segments) => segments.filter((own) => !own.checked && !isStructure(own)).sort((a, b) => a.confidence - b.confidence);
const needsChoice = () => !state.chosen && (["add", "merge"].includes(editor.tool) || (editor.tool === "cut" && editor.lasso));

function advice() {
  const name = state.chosen?.name;
  if (needsChoice()) return `First ${VERB.toLowerCase()} the segment to ${{ add: "add to", cut: "cut from", merge: "keep" }[editor.tool]}`;
  if (editor.lasso) return `Draw around ${{ pull: "the new object", add: `what to add to ${name}`, cut: `what to cut from ${name}` }[editor.tool]}`;
  return {
    select: name ? "Name it, or mend it with a tool" : `${VERB} a segment, or pick a tool. Drag to orbit`,
    pull: `${VERB} each thing that should be its own object`,
    add: `${VERB} a piece that ${name} lacks`,
    cut: `${VERB} a piece that is not part of ${name ?? "its segment"}`,
    merge: `${VERB} each segment that should join ${name}`,
  }[editor.tool];
}

function showControls() {
  const { chosen, isolated } = state;
  for (const tool of TOOLS) byId(tool).setAttribute("aria-pressed", tool === editor.tool);
  byId("lasso").setAttribute("aria-pressed", editor.lasso);
  byId("loop").toggleAttribute("hidden", !editor.lasso || needsChoice());
  byId("advice").textContent = advice();
  byId("new-name").hidden = editor.tool !== "pull" || editor.lasso;
  byId("depth").hidden = !editor.lasso;
  document.body.classList.toggle("aiming", editor.tool !== "select");
  for (const [id, keys] of [["undo", "Ctrl+Z"], ["redo", "Ctrl+Shift+Z"]]) {
    Object.assign(byId(id), { disabled: !scan[id], title: `${sentence(id)} ${scan[id] ?? ""} (${keys})` });
  }
  if (!chosen) return;
  const field = byId("rename");
  if (field.segment !== chosen.id || document.activeElement !== field) Object.assign(field, { value: chosen.stem, segment: chosen.id });
  byId("kind").value = chosen.kind;
  byId("check").setAttribute("aria-pressed", chosen.checked);
  byId("isolate").setAttribute("aria-pressed", isolated);
}

function pickTool(id) {
  if (id !== "lasso") Object.assign(editor, { tool: id, lasso: editor.lasso && ["pull", "add", "cut"].includes(id) });
  else Object.assign(editor, { lasso: !editor.lasso, tool: { select: "pull", merge: "add" }[editor.tool] ?? editor.tool });
  showControls();
}

// From the list: bring it into view, in front of whatever hides it.
function visit(segment) {
  editor.raised = segment && !isStructure(segment) ? segment.id : null;
  choose(scan.segments.find(({ id }) => id === segment?.id) ?? null, state.isolated);
  if (editor.raised !== null && !state.isolated) {
    const near = camera.framing(corners(segment.box), 0.45);
    flyTo({ ...near, distance: Math.max(near.distance, 0.5) });
  }
}

function tapped(hit) {
  editor.raised = null;
  if (editor.tool === "select" || needsChoice()) {
    if (hit || !state.isolated) choose(hit?.segment.id >= 0 ? hit.segment : null, state.isolated);
  } else if (hit) {
    edit(editor.tool, { element: hit.element, point: hit.point, segment: state.chosen?.id, name: byId("new-name").value });
  }
}

// The lasso lets go after each loop, so that the next drag looks at the result.
function lassoed(loop) {
  const { tool } = editor;
  const { chosen } = state;
  const wanted = (segment) => {
    if (tool !== "pull" && segment === chosen) return tool === "cut";
    return tool !== "cut" && (!isStructure(segment) || state.isolated);
  };
  const elements = elementsIn(loop, byId("depth").value === "objects", wanted);
  edit(tool, { elements, segment: chosen?.id, name: byId("new-name").value });
  pickTool("lasso");
}

async function checkChosen() {
  const { id, checked } = state.chosen;
  if ((await edit("check", { segment: id })) && !checked) visit(toCheck(scan.segments)[0] ?? null);
}

function pressed(event) {
  const key = event.key.toLowerCase();
  if (event.target.closest("dialog, input[type=text], input[type=search], select") || event.altKey) return;
  const tool = [...byId("tools").children].find((button) => button.dataset.key === key)?.id;
  const withCtrl = { z: event.shiftKey ? "redo" : "undo", y: "redo" }[key];
  const id = event.ctrlKey || event.metaKey ? withCtrl : (tool ?? (state.chosen && { i: "isolate", n: "rename" }[key]));
  if (!id) return;
  event.preventDefault();
  if (id === "rename") byId(id).focus();
  else byId(id).click();
}

for (const id of ["bar", "settings", "details"]) byId(id).append(byId(`more-${id}`).content);
byId("show").textContent = "More";
byId("show-all").textContent = "Close";
byId("classes").append(...scan.classes.map((name) => new Option(name)));
for (const id of [...TOOLS, "lasso"]) byId(id).onclick = () => pickTool(id);
for (const id of ["undo", "redo"]) byId(id).onclick = () => edit(id);
for (const id of ["rename", "new-name"]) byId(id).onkeydown = ({ key, target }) => void (key === "Enter" && target.blur());
byId("rename").onchange = ({ target }) => edit("rename", { segment: target.segment, name: target.value });
byId("kind").onchange = ({ target }) => edit("mark", { segment: state.chosen.id, kind: target.value });
byId("split").onclick = () => edit("split", { segment: state.chosen.id });
byId("check").onclick = checkChosen;
byId("isolate").onclick = () => choose(state.chosen, !state.isolated);
byId("suggest").onclick = () => edit("suggest names");
document.addEventListener("keydown", pressed);
listenToLasso(lassoed);
listenToDialogs();

start({
  tapped,
  listed: visit,
  escaped() {
    if (editor.lasso) pickTool("lasso");
    else if (editor.tool !== "select") pickTool("select");
    else choose(state.isolated ? state.chosen : null, false);
  },
  groups: (segments) => [
    ["Least certain first", toCheck(segments)],
    ["Checked", segments.filter((segment) => segment.checked && !isStructure(segment))],
    ["Structure", segments.filter(isStructure).sort((a, b) => a.checked - b.checked || a.confidence - b.confidence)],
  ],
  remark: (segment) => (segment.checked ? "✓" : `${percent(segment.confidence)} sure`),
  facts: () => [],
  view: () => ({
    inFront: state.chosen?.id === editor.raised ? state.chosen : undefined,
    outlined: state.isolated ? -1 : scan.segments.indexOf(state.chosen),
    borders: byId("by-scan").checked,
  }),
  drawn() {},
  refreshed: showControls,
});
