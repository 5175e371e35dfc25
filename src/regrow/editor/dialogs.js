// The dialogs for up and scale, and for export.
"use strict";

const UNITS = { m: "metres", cm: "centimetres", mm: "millimetres", in: "inches", ft: "feet" };
const SIDES = ["long", "wide", "high"];

function fillSelect(id, options, value) {
  byId(id).replaceChildren(...options.map(([own, text]) => new Option(text, own, false, own === value)));
}

function openFrame() {
  const { chosen } = state;
  const { up, unit, metres, notes } = scan.frame;
  const advice = chosen ? [] : ["To stand the scan on its floor, or to scale it by a thing of known size, select that first."];
  byId("frame-notes").textContent = [...notes.map(sentence), ...advice].join("\n");
  fillSelect("up", [
    ["", `as now: ${up}`],
    ...(chosen ? [["floor", `away from ${chosen.name}, the floor`]] : []),
    ...["+x", "-x", "+y", "-y", "+z", "-z"].filter((axis) => axis !== up).map((axis) => [axis, axis]),
  ]);
  fillSelect("scale", [
    ["", `stays: ${UNITS[unit] ?? `${unit} m a unit`}`],
    ...(chosen ? [2, 0, 1].map((k) => [String(k), `makes ${chosen.name} this ${SIDES[k]}:`]) : []),
    ...Object.entries(UNITS).filter(([own]) => own !== unit).map(([own, name]) => [own, `is ${name}`]),
    ["own", "makes one unit this long:"],
  ]);
  const now = () => (byId("scale").value === "own" ? metres : chosen?.size[byId("scale").value]);
  byId("scale").onchange = () => {
    Object.assign(byId("length"), { value: now()?.toPrecision(3) ?? "", required: now() !== undefined });
    byId("measure").hidden = now() === undefined;
  };
  byId("scale").onchange();
  byId("anew").checked = false;
  byId("frame-dialog").onsubmit = () => {
    const unit = now() === undefined ? byId("scale").value : String((metres * byId("length").valueAsNumber) / now());
    const values = { up: byId("up").value, unit, anew: byId("anew").checked };
    if (Object.values(values).some(Boolean)) edit("frame", { ...values, segment: chosen?.id });
  };
  byId("frame-dialog").showModal();
}

async function runExport(event) {
  event.preventDefault();
  const [report, scene] = [byId("exported"), byId("as-scene").checked];
  Object.assign(report, { hidden: false, className: "", textContent: "Writing…" });
  byId("export").disabled = true;
  const { summary, error } = await request("/export", {
    format: byId("format").value,
    extras: [...byId("extras").querySelectorAll(":checked")].map((box) => box.name),
    scene,
    triangles: (scene && byId("triangles").valueAsNumber) || null,
    colliders: (scene && byId("colliders").value) || null,
  });
  byId("export").disabled = false;
  Object.assign(report, { className: error ? "refused" : "", textContent: error ?? summary });
}

function listenToDialogs() {
  const { files, engines, chosen } = scan.export;
  fillSelect("format", Object.entries(files), chosen.format);
  fillSelect("colliders", [["", "none"], ...engines.map((engine) => [engine, engine])], chosen.colliders);
  for (const box of byId("extras").querySelectorAll("input")) box.checked = chosen.extras.includes(box.name);
  byId("as-scene").checked = chosen.scene;
  byId("triangles").value = chosen.triangles ?? "";
  byId("open-frame").onclick = openFrame;
  byId("open-export").onclick = () => {
    byId("exported").hidden = true;
    byId("export-dialog").showModal();
    byId("export").focus();
  };
  byId("export-dialog").onsubmit = runExport;
  for (const button of document.querySelectorAll("dialog .close")) button.onclick = () => button.closest("dialog").close();
}
