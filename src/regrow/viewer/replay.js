// The offline viewer: a tap isolates a segment, and the replay grows the segments one after another.
"use strict";

const steps = scan.segments.filter((segment) => segment.id >= 0);
const STEP = clamp(20000 / steps.length, 40, 700); // milliseconds per segment
// `grown` counts segments, with a fraction for the one that is growing. It is null outside the replay.
const replay = { grown: null, playing: false, lastFrame: 0 };

const isReplaying = () => replay.grown !== null && !state.isolated;
const growing = () => (isReplaying() ? steps[Math.ceil(replay.grown) - 1] : undefined);

function isolate(segment) {
  replay.playing = false;
  choose(segment, true);
}

function growth() {
  const segment = growing();
  if (!segment) return { label: scan.segments.length - steps.length, seed: [0, 0, 0], radius: -1 };
  const seed = segment.seed ?? segment.box[0].map((low, k) => (low + segment.box[1][k]) / 2);
  const reach = Math.max(...corners(segment.box).map((corner) => Math.hypot(...minus(corner, seed))));
  return { label: scan.segments.indexOf(segment), seed, radius: replay.grown % 1 ? (replay.grown % 1) * reach : 9 };
}

function showProgress() {
  const step = Math.ceil(replay.grown ?? steps.length);
  byId("play").textContent = replay.playing ? "Pause" : step < steps.length ? "Play" : "Replay";
  byId("step").value = step;
  byId("progress").textContent = `${step} of ${steps.length}${step ? `: ${steps[step - 1].name}` : ""}`;
  const [x, y, depth] = growing()?.seed ? camera.projection()(growing().seed) : [];
  byId("seed").hidden = !(depth > 0);
  Object.assign(byId("seed").style, { left: `${x}px`, top: `${y}px` });
}

function advance() {
  const now = performance.now();
  const grown = replay.grown + (now - replay.lastFrame) / STEP;
  // However slow the frames, the last step gets one.
  const ends = grown > steps.length && Math.ceil(replay.grown) === steps.length;
  Object.assign(replay, { grown: ends ? null : Math.min(grown, steps.length), playing: !ends, lastFrame: now });
  redraw();
}

byId("step").max = steps.length;
byId("replay").hidden = !steps.length;
byId("step").oninput = ({ target }) => {
  isolate(null);
  replay.grown = target.valueAsNumber;
};
byId("play").onclick = () => {
  const playing = !replay.playing;
  isolate(null);
  Object.assign(replay, { grown: (replay.grown ?? 0) % steps.length, playing, lastFrame: performance.now() });
};

start({
  tapped(hit) {
    if (!hit && !state.isolated) replay.grown = null;
    isolate(hit?.segment.id >= 0 ? hit.segment : null);
  },
  listed: isolate,
  escaped: () => mode.tapped(null),
  groups(segments) {
    const heading = steps.some(({ kind }) => kind === "segment") ? "segments" : "objects";
    return [[heading, segments.filter((segment) => !isStructure(segment))], ["structure", segments.filter(isStructure)]];
  },
  remark: (segment) => number(segment.total),
  facts: (segment) => [["Label in the file", segment.id]],
  view: () => (isReplaying() ? { inFront: growing(), growth: growth() } : {}),
  drawn() {
    showProgress();
    if (replay.playing) advance();
  },
  refreshed() {},
});
