// Draw a loop on the screen, and find the elements in it.
"use strict";

const BEHIND = 0.006; // of the room's longest side: what lies no further behind a surface is part of it
const GRAZED = 0.35; // of what the loop shows of its main segment: one that shows less, and lies mostly outside, is spared

// A function that tells whether a CSS pixel lies within the loop.
function insideOf(loop) {
  const { clientWidth: width, clientHeight: height } = camera.canvas;
  const mask = Object.assign(element("canvas"), { width, height }).getContext("2d", { willReadFrequently: true });
  for (const [x, y] of loop) mask.lineTo(x, y);
  mask.fill();
  const pixels = new Uint32Array(mask.getImageData(0, 0, width, height).data.buffer);
  return (x, y) => x >= 0 && x < width && y >= 0 && y < height && pixels[Math.floor(y) * width + Math.floor(x)] !== 0;
}

// A bit for each element in the loop, in Base64. Going `through` takes the hidden parts too, of the segments that
// are seen there and that `wanted` accepts. Without such a segment, it takes what is seen.
function elementsIn(loop, through, wanted) {
  renderer.drawElements(view());
  const [inside, project] = [insideOf(loop), camera.projection()];
  const [xs, ys] = [0, 1].map((k) => loop.map((place) => place[k]));
  const ownerAt = renderer.owners(Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys));
  const [within, seen] = [[], []];
  const [held, showing] = [0, 1].map(() => new Uint32Array(scan.segments.length));
  for (let own = 0; own < scan.count; own++) {
    const [x, y, depth] = project(scan.centre(own));
    if (depth <= 0 || !inside(x, y)) continue;
    const [label, front] = [scan.labels[own], ownerAt(x, y)];
    within.push(own);
    held[label]++;
    if (front < 0 || scan.labels[front] !== label) continue;
    if (front === own || Math.abs(project(scan.centre(front))[2] - depth) < BEHIND) seen.push(own);
    if (through && wanted(scan.segments[label])) showing[label]++;
  }
  const most = showing.reduce((a, b) => Math.max(a, b), 0);
  const pierced = scan.segments.map(({ count }, label) => showing[label] > (2 * held[label] > count ? 0 : GRAZED * most));
  const bits = new Uint8Array(Math.ceil(scan.count / 8));
  for (const own of most ? within.filter((own) => pierced[scan.labels[own]]) : seen) bits[own >> 3] |= 1 << (own & 7);
  return btoa(Array.from(bits, (byte) => String.fromCharCode(byte)).join(""));
}

function listenToLasso(drawn) {
  const surface = byId("loop");
  let loop = null;
  const show = () => surface.firstElementChild.setAttribute("points", loop?.join(" ") ?? "");
  const place = ({ clientX, clientY }) => {
    const { left, top } = surface.getBoundingClientRect();
    return [clientX - left, clientY - top];
  };
  surface.onpointerdown = (event) => {
    surface.setPointerCapture(event.pointerId);
    loop = event.isPrimary && !event.button ? [place(event)] : null;
  };
  surface.onpointermove = (event) => {
    loop?.push(place(event));
    show();
  };
  surface.onpointerup = surface.onpointercancel = ({ type }) => {
    if (type === "pointerup" && loop?.length > 2) drawn(loop);
    loop = null;
    show();
  };
}
