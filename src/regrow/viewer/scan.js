// What is drawn: elements, which are all points or all faces, and the segment of each.
"use strict";

function decode(text, Type = Uint8Array) {
  if (Uint8Array.fromBase64) return new Type(Uint8Array.fromBase64(text).buffer);
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < letters.length; at++) bytes[at] = letters.charCodeAt(at);
  return new Type(bytes.buffer);
}

class Scan {
  constructor(scene) {
    Object.assign(this, scene, { positions: decode(scene.arrays.position, Uint16Array), corners: scene.mesh ? 3 : 1 });
    this.count = this.positions.length / 3 / this.corners;
    this.relabel(scene);
  }

  // `labels` holds the place of each element's segment in `segments`.
  relabel({ segments, labels }) {
    Object.assign(this, { segments, labels: decode(labels, segments.length < 2 ** 16 ? Uint16Array : Uint32Array) });
  }

  segmentOf(element) {
    return this.segments[this.labels[element]];
  }

  corner(index) {
    const at = 3 * index;
    return [this.positions[at] / 32767.5 - 1, this.positions[at + 1] / 32767.5 - 1, this.positions[at + 2] / 32767.5 - 1];
  }

  centre(element) {
    if (!this.mesh) return this.corner(element);
    const [a, b, c] = [this.corner(3 * element), this.corner(3 * element + 1), this.corner(3 * element + 2)];
    return [(a[0] + b[0] + c[0]) / 3, (a[1] + b[1] + c[1]) / 3, (a[2] + b[2] + c[2]) / 3];
  }

  // Where a ray meets an element, or passes it. For a face this is Möller and Trumbore's test.
  meet(element, [eye, direction]) {
    if (!this.mesh) return this.corner(element);
    const cross = (a, b) => [0, 1, 2].map((k) => a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3]);
    const [a, b, c] = [0, 1, 2].map((k) => this.corner(3 * element + k));
    const [first, second, from] = [minus(b, a), minus(c, a), minus(eye, a)];
    const across = cross(direction, second);
    const u = clamp(dot(from, across) / dot(first, across) || 0, 0, 1);
    const v = clamp(dot(direction, cross(from, first)) / dot(first, across) || 0, 0, 1 - u);
    return a.map((value, k) => value + u * first[k] + v * second[k]);
  }
}
