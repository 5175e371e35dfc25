// A camera that orbits a target with z up, and the mouse, touch and keys that move it.
"use strict";

const FOCAL = 3; // in half-lengths of the view's shorter side
const SLIP = 6; // CSS pixels that a press may move and still be a tap
const ARROWS = { ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [0, 20] };
const ZOOM_KEYS = { "+": 0.8, "=": 0.8, "-": 1.25, _: 1.25 };
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const minus = (a, b) => a.map((value, k) => value - b[k]);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

class Camera {
  constructor(canvas) {
    // It orbits the pivot. Where that is null, it is the surface in the middle of the view.
    Object.assign(this, { canvas, azimuth: 0, elevation: 0, target: [0, 0, 0], distance: 1, pivot: null });
  }

  get pose() {
    const { azimuth, elevation, target, distance, pivot } = this;
    return { azimuth, elevation, target, distance, pivot };
  }

  get middle() {
    return [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2];
  }

  // In CSS pixels.
  get focal() {
    return (FOCAL * Math.min(this.canvas.clientWidth, this.canvas.clientHeight)) / 2;
  }

  // Right, up, and towards the eye.
  get axes() {
    const [cos, sin] = [Math.cos(this.azimuth), Math.sin(this.azimuth)];
    const [level, rise] = [Math.cos(this.elevation), Math.sin(this.elevation)];
    return [[-sin, cos, 0], [-rise * cos, -rise * sin, level], [level * cos, level * sin, rise]];
  }

  // The point at this offset from another, given along the view's axes.
  offset(from, along) {
    const axes = this.axes;
    return from.map((value, k) => value + dot(along, axes.map((axis) => axis[k])));
  }

  // A function from a point to CSS pixels from the top left, and its depth, which is negative behind the eye.
  projection() {
    const { focal, distance, middle, axes } = this;
    const [left, low, far] = axes.map((axis) => dot(axis, this.target));
    return (point) => {
      const depth = distance - dot(axes[2], point) + far;
      const scale = focal / depth;
      return [middle[0] + (dot(axes[0], point) - left) * scale, middle[1] - (dot(axes[1], point) - low) * scale, depth];
    };
  }

  // The eye, and the direction from it through the CSS pixel x, y.
  ray(x, y) {
    const [right, down] = minus([x, y], this.middle);
    return [this.offset(this.target, [0, 0, this.distance]), this.offset([0, 0, 0], [right, -down, -this.focal])];
  }

  // The nearest target and distance at which these points lie within this share of the view's width and height.
  framing(points, fill) {
    const axes = this.axes;
    const seen = points.map((point) => axes.map((axis) => dot(axis, point)));
    const most = (value) => Math.max(...seen.map(value));
    // Along each of the view's axes, two planes that touch the points meet where the eye must be.
    const [across, up] = [this.canvas.clientWidth, this.canvas.clientHeight].map((side, k) => {
      const slope = (fill * side) / 2 / this.focal || fill / FOCAL;
      const [high, low] = [1, -1].map((sign) => most((point) => sign * point[k] + slope * point[2]));
      return { middle: (high - low) / 2, eye: (high + low) / 2 / slope };
    });
    const depth = (most((point) => point[2]) - most((point) => -point[2])) / 2;
    const target = this.offset([0, 0, 0], [across.middle, up.middle, depth]);
    return { ...this.pose, target, pivot: target, distance: Math.max(across.eye - depth, up.eye - depth, 0.01) };
  }

  orbit(right, down) {
    const arm = this.axes.map((axis) => dot(axis, minus(this.target, this.pivot)));
    this.azimuth -= right * 0.006;
    this.elevation = clamp(this.elevation + down * 0.006, -Math.PI / 2, Math.PI / 2);
    this.target = this.offset(this.pivot, arm);
  }

  pan(right, down) {
    const scale = this.distance / this.focal;
    this.target = this.offset(this.target, [-right * scale, down * scale, 0]);
    this.pivot = null;
  }

  // The surface under the pixel x, y stays there, and on the way in it becomes the pivot.
  zoom(factor, x, y, surface) {
    const depth = surface && this.projection()(surface)[2];
    if (depth > 0) Object.assign(this, { target: this.offset(this.target, [0, 0, this.distance - depth]), distance: depth });
    const [right, down] = minus([x, y], this.middle);
    this.pan(-right, -down);
    this.distance = clamp(this.distance * factor, 0.002, 20);
    this.pan(right, down);
    if (factor <= 1) this.pivot = surface ?? null;
  }

  // Calls moved() after each gesture's step, and tapped(x, y) after a press that stayed in place.
  // surfaceAt(x, y, reach) gives the point that is drawn there, if any.
  listen({ moved, tapped, surfaceAt }) {
    const pointers = new Map();
    let [dragged, anchor] = [false, null];
    const on = (type, handler) => this.canvas.addEventListener(type, handler, { passive: false });
    const orbit = (right, down) => {
      this.pivot ??= surfaceAt(...this.middle, 80) ?? this.target;
      this.orbit(right, down);
    };
    // A run of steps at one place looks the surface up once, which waits for the graphics card.
    const zoom = (factor, x, y) => {
      const [left, top] = anchor ? this.projection()(anchor) : [];
      if (!(Math.hypot(x - left, y - top) < 24)) anchor = surfaceAt(x, y, 20);
      this.zoom(factor, x, y, anchor);
    };
    on("contextmenu", (event) => event.preventDefault());
    on("pointerdown", (event) => {
      this.canvas.setPointerCapture(event.pointerId);
      [dragged, anchor] = [pointers.size > 0 || event.button > 0, null];
      pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    });
    on("pointermove", (event) => {
      if (!pointers.has(event.pointerId)) return;
      const [before, now] = [pointers.get(event.pointerId), [event.offsetX, event.offsetY]];
      const [right, down] = minus(now, before);
      const other = [...pointers.values()].find((place) => place !== before);
      if (!dragged && Math.hypot(right, down) < SLIP) return; // a tap that slips moves nothing
      pointers.set(event.pointerId, now);
      dragged = true;
      if (other) {
        const span = (place) => Math.max(Math.hypot(...minus(place, other)), 1);
        this.pan(right / 2, down / 2);
        zoom(span(before) / span(now), (now[0] + other[0]) / 2, (now[1] + other[1]) / 2);
      } else if (event.buttons > 1 || event.shiftKey) this.pan(right, down);
      else orbit(right, down);
      moved();
    });
    for (const type of ["pointerup", "pointercancel"]) on(type, (event) => pointers.delete(event.pointerId));
    on("click", (event) => {
      if (!dragged && event.detail < 2) tapped(event.offsetX, event.offsetY); // a double click counts once
    });
    on("wheel", (event) => {
      event.preventDefault();
      // A pinch on a trackpad arrives as small steps of the wheel with Ctrl held.
      const pixels = event.deltaY * (event.deltaMode ? 30 : event.ctrlKey ? 6 : 1);
      zoom(Math.exp(clamp(pixels, -400, 400) * 0.0015), event.offsetX, event.offsetY);
      moved();
    });
    document.addEventListener("keydown", (event) => {
      if (![this.canvas, document.body].includes(event.target) || event.ctrlKey || event.metaKey || event.altKey) return;
      const [arrow, factor] = [ARROWS[event.key], ZOOM_KEYS[event.key]];
      if (arrow && event.shiftKey) this.pan(-arrow[0], -arrow[1]);
      else if (arrow) orbit(-arrow[0], -arrow[1]);
      else if (factor) zoom(factor, ...this.middle);
      else if (event.key === "Enter" && event.target === this.canvas) return tapped(...this.middle);
      else return;
      event.preventDefault();
      moved();
    });
  }
}
