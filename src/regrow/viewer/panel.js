// The count, the list of segments, and the chosen one's card.
// Names come from the user's files, so they only ever enter the page as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => `${Math.round(100 * share)}%`;
const tint = ({ colour, whitened }) => colour.map((channel) => Math.round(channel + whitened * (235 - channel)));
const STRUCTURE = ["wall", "floor", "ceiling"];
const isStructure = ({ kind }) => STRUCTURE.includes(kind);
const isSwitchedOn = ({ kind }) => byId(`show-${kind}`)?.checked ?? true;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function say(text) {
  Object.assign(byId("message"), { textContent: text, hidden: !text });
}

// Each word of the query must be in the name, and each number be one of its numbers: "Chair 1" finds chair_01.
function matches(name, query) {
  const parts = (text) => text.toLowerCase().match(/\d+|[^\d\s_]+/g) ?? [];
  const own = parts(name);
  return parts(query).every((part) => own.some((word) => (/\d/.test(part) ? +word === +part : word.includes(part))));
}

function fillSummary() {
  const shown = scan.segments.filter(isSwitchedOn);
  const counts = ["object", "segment", ...STRUCTURE].map((kind) => [shown.filter((own) => own.kind === kind).length, kind]);
  const drawn = shown.reduce((sum, segment) => sum + segment.count, 0);
  const segments = counts.filter(([count]) => count).map((entry) => counted(...entry)).join(", ") || "No segments";
  const elements = `${drawn < scan.total ? `${number(drawn)} of ` : ""}${counted(scan.total, scan.mesh ? "face" : "point")}`;
  byId("summary").textContent = `${segments} \n${elements} shown`;
  for (const kind of [...STRUCTURE, "unlabelled"]) {
    byId(`show-${kind}`).parentElement.hidden = !scan.segments.some((segment) => segment.kind === kind);
  }
}

function listRow(segment) {
  const swatch = element("i");
  swatch.style.background = `rgb(${tint(segment)})`;
  const row = element("button", swatch, element("span", segment.name), element("small", mode.remark(segment)));
  Object.assign(row, { segment, tabIndex: -1 });
  row.onclick = ({ detail }) => mode.listed(segment === state.chosen && detail < 2 ? null : segment);
  return row;
}

function fillList() {
  const [list, query] = [byId("list"), byId("filter").value];
  // A row that is replaced under a pressed button would lose its click.
  if (list.matches(":active")) return void setTimeout(fillList, 50);
  const found = scan.segments.filter((segment) => segment.id >= 0 && matches(segment.name, query));
  const groups = mode.groups(found.filter(isSwitchedOn)).filter(([, group]) => group.length);
  list.replaceChildren();
  for (const [heading, group] of groups) {
    list.append(element("h3", heading));
    for (const segment of group) list.append(listRow(segment));
  }
  if (query.trim() && !groups.length) {
    const reason = found.length ? `is shown: tick “${byId(`show-${found[0].kind}`).parentElement.textContent}”` : "exists";
    list.append(element("p", `No segment named “${query.trim()}” ${reason}.`));
  }
  markChosenRow();
}

// The list is one stop for Tab, and arrows move within it.
function markChosenRow() {
  const rows = [...byId("list").querySelectorAll("button")];
  const chosen = rows.find((row) => row.segment === state.chosen);
  for (const row of rows) {
    row.setAttribute("aria-pressed", row === chosen);
    row.tabIndex = row === (chosen ?? rows[0]) ? 0 : -1;
  }
  chosen?.scrollIntoView({ block: "nearest" });
}

function fillCard() {
  const segment = state.chosen;
  byId("details").hidden = !segment;
  if (!segment) return;
  const length = (side) => (scan.inMetres ? `${side.toFixed(segment.size[0] < 0.5 ? 3 : 2)} m` : side.toPrecision(3));
  const sure = (share) => (share ?? null) === null ? null : `${percent(share)} sure`;
  const named = !segment.name.startsWith("object_") && !isStructure(segment);
  const facts = [
    ...["Length", "Width", "Height"].map((name, k) => [name, segment.size && length(segment.size[k])]),
    ["Outline", segment.checked ? "checked" : sure(segment.confidence), "How well the model expects it to match the true object"],
    ["Name", named ? sure(segment.classConfidence) : null, "How likely the name is right"],
    [scan.mesh ? "Faces" : "Points", number(segment.total)],
    ...mode.facts(segment),
  ].filter(([, value]) => value !== null);
  byId("name").textContent = segment.name;
  byId("facts").replaceChildren(
    ...facts.map(([name, value, title = ""]) => Object.assign(element("div", element("dt", name), element("dd", value)), { title })),
  );
}

function listenToPanel() {
  byId("filter").oninput = fillList;
  byId("filter").onkeydown = ({ key }) => {
    if (key === "Enter") byId("list").querySelector("button")?.click();
  };
  byId("list").onkeydown = (event) => {
    const rows = [...byId("list").querySelectorAll("button")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    rows[rows.indexOf(event.target) + step]?.focus();
  };
  byId("show").onclick = ({ target }) => target.setAttribute("aria-expanded", target.getAttribute("aria-expanded") === "false");
  byId("view").addEventListener("pointerdown", () => byId("show").setAttribute("aria-expanded", false));
}
