// What is shown, and from where. The offline viewer and the editor each pass start() a mode:
//   tapped(hit), listed(segment), escaped()    react to a tap on the scan, a row of the list, and Esc
//   groups(segments), remark(segment)          give the list's headed groups, and the end of a row
//   facts(segment)                             gives more rows for the card
//   view(), drawn(), refreshed()               add to what the renderer gets, and follow each frame and each choice
"use strict";

const scan = new Scan(JSON.parse(byId("scene").textContent));
const camera = new Camera(byId("view"));
const state = { chosen: null, isolated: false, flight: null, overview: null };
const FLIGHT = matchMedia("(prefers-reduced-motion: reduce)").matches ? 1 : 350; // milliseconds
const REACH = 10; // CSS pixels by which a tap may miss
let mode = null;
let renderer = null;
let frameRequested = false;

const corners = (box) => [0, 1, 2, 3, 4, 5, 6, 7].map((bits) => [0, 1, 2].map((k) => box[(bits >> k) & 1][k]));

// The mode's `inFront` is a segment that is drawn whole, over whatever hides it.
function view() {
  const more = mode.view();
  const flags = (segment) => {
    if (state.isolated) return segment === state.chosen ? 0 : HIDDEN;
    if (segment === more.inFront) return IN_FRONT;
    if (!isSwitchedOn(segment)) return HIDDEN;
    return { object: segment.sides, wall: IS_WALL, floor: 0, ceiling: 0 }[segment.kind] ?? BY_POINT;
  };
  const colour = (segment) => (segment === more.inFront ? segment.colour : tint(segment));
  const looks = scan.segments.map((segment) => ({ colour: colour(segment), flags: flags(segment) }));
  return { looks, cutaway: byId("cutaway").checked, byScan: byId("by-scan").checked, ...more };
}

function redraw() {
  if (!frameRequested) requestAnimationFrame(frame);
  frameRequested = true;
}

function frame() {
  frameRequested = false;
  if (state.flight) {
    const { from, to, start } = state.flight;
    const share = Math.min((performance.now() - start) / FLIGHT, 1);
    const between = (a, b) => a + share * share * (3 - 2 * share) * (b - a);
    for (const name of ["azimuth", "elevation", "distance"]) camera[name] = between(from[name], to[name]);
    Object.assign(camera, { target: from.target.map((value, k) => between(value, to.target[k])), pivot: to.pivot });
    if (share === 1) state.flight = null;
    else redraw();
  }
  renderer?.draw(view());
  mode.drawn();
}

function flyTo(to) {
  const turns = Math.round((camera.azimuth - to.azimuth) / 2 / Math.PI); // the short way round
  state.flight = { from: camera.pose, to: { ...to, azimuth: to.azimuth + 2 * Math.PI * turns }, start: performance.now() };
  redraw();
}

// Choose a segment or null. Isolating flies to it, and ending that returns to the view from before.
function choose(segment, isolated) {
  isolated &&= Boolean(segment);
  if (isolated && !state.isolated) state.overview = state.flight?.to ?? camera.pose;
  if (isolated && !(state.isolated && segment.id === state.chosen.id)) flyTo(camera.framing(corners(segment.box), 0.62));
  if (!isolated && state.isolated) flyTo(state.overview);
  Object.assign(state, { chosen: segment, isolated });
  markChosenRow();
  fillCard();
  mode.refreshed();
  redraw();
}

// After the labels or the switches have changed.
function refresh(id = state.chosen?.id) {
  fillSummary();
  fillList();
  choose(scan.segments.find((segment) => segment.id === id && isSwitchedOn(segment)) ?? null, state.isolated);
}

function resetView() {
  choose(state.isolated ? null : state.chosen, false);
  state.flight = null;
  [camera.azimuth, camera.elevation] = scan.eye.map((degrees) => (degrees * Math.PI) / 180);
  Object.assign(camera, camera.framing(scan.outline, camera.canvas.clientWidth < 700 ? 0.9 : 0.76));
  redraw();
}

function showTip({ offsetX, offsetY, pointerType, buttons, type }) {
  const idle = type === "pointermove" && pointerType === "mouse" && !buttons && !frameRequested;
  const name = idle && renderer?.pick(offsetX, offsetY, 2)?.segment.name;
  Object.assign(byId("tip"), { hidden: !name, textContent: name || "" });
  Object.assign(byId("tip").style, { left: `${offsetX}px`, top: `${offsetY}px` });
}

function listen() {
  camera.listen({
    moved() {
      state.flight = null;
      redraw();
    },
    tapped(x, y) {
      renderer?.drawElements(view());
      mode.tapped(renderer?.pick(x, y, REACH));
    },
    surfaceAt: (x, y, reach) => renderer?.pick(x, y, reach)?.point,
  });
  for (const type of ["pointermove", "pointerdown", "pointerleave", "wheel"]) {
    camera.canvas.addEventListener(type, showTip, { passive: true });
  }
  new ResizeObserver(redraw).observe(camera.canvas);
  byId("settings").onchange = () => refresh();
  byId("reset").onclick = resetView;
  byId("show-all").onclick = () => mode.listed(null);
  document.addEventListener("keydown", ({ key, target }) => {
    if (key === "Escape" && !target.closest("dialog")) mode.escaped();
    if (key === "Tab" || key in ARROWS) camera.canvas.classList.add("keyed");
    if (key === "Home" && [camera.canvas, document.body].includes(target)) resetView();
  });
  document.addEventListener("pointerdown", () => camera.canvas.classList.remove("keyed"));
  camera.canvas.addEventListener("webglcontextlost", (event) => {
    event.preventDefault(); // asks the browser to restore it
    renderer = null;
    say("The browser has taken the graphics card away from this page. If the scan does not return, reload.");
  });
  camera.canvas.addEventListener("webglcontextrestored", startRenderer);
}

async function startRenderer() {
  const gl = camera.canvas.getContext("webgl2", { antialias: false, depth: false });
  if (!gl) {
    say("This page needs WebGL 2. Turn on hardware acceleration in the browser's settings, or try another browser.");
    return;
  }
  const images = await Promise.all(scan.batches.map(({ image }) => image && createImageBitmap(new Blob([decode(image)]))));
  renderer = new Renderer(gl, camera, scan, images);
  say(scan.count ? "" : "This scan has no points to show.");
  redraw();
}

function start(own) {
  mode = own;
  document.title = byId("title").textContent = scan.title || "regrow";
  byId("scan-colour").textContent = scan.scanColour;
  byId("show-ceiling").checked = scan.segments.every(({ id, kind }) => id < 0 || kind === "ceiling");
  listenToPanel();
  listen();
  refresh();
  resetView();
  startRenderer();
}
