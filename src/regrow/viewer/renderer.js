// Draws a scan in WebGL 2, and tells which element is at a pixel.
"use strict";

const TEXTURE_UNITS = ["surfaces", "owners", "depths", "lit", "labels", "segments", "image"];

class Renderer {
  // `images` holds each batch's bitmap, if it has one.
  constructor(gl, camera, scan, images) {
    Object.assign(this, { gl, camera, scan, allocated: "", drawn: "", labels: null, flags: [] });
    const masked = gl.getParameter(gl.RENDERER) === "WebKit WebGL" && gl.getExtension("WEBGL_debug_renderer_info");
    this.inSoftware = /SwiftShader|llvmpipe|Basic Render/.test(gl.getParameter(masked ? masked.UNMASKED_RENDERER_WEBGL : gl.RENDERER));
    this.elements = scan.mesh ? this.program(FACE_VERTEX, FACE_FRAGMENT) : this.program(DISC_VERTEX, DISC_FRAGMENT);
    this.light = this.program(SCREEN_VERTEX, LIGHT_FRAGMENT);
    this.paint = this.program(SCREEN_VERTEX, PAINT_FRAGMENT);
    this.vertices = gl.createVertexArray();
    gl.bindVertexArray(this.vertices);
    for (const [name, width, type] of [
      ["position", 3, gl.UNSIGNED_SHORT],
      ["colour", 3, gl.UNSIGNED_BYTE],
      ["normal", 3, gl.BYTE],
      ["size", 1, gl.UNSIGNED_BYTE],
      ["uv", 2, gl.UNSIGNED_SHORT],
    ]) {
      const location = gl.getAttribLocation(this.elements.program, name);
      if (location >= 0) gl.vertexAttrib3f(location, 1, 1, 1);
      if (!scan.arrays[name]) continue;
      gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
      gl.bufferData(gl.ARRAY_BUFFER, decode(scan.arrays[name]), gl.STATIC_DRAW);
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, width, type, true, 0, 0);
    }
    this.textures = Object.fromEntries(TEXTURE_UNITS.map((name) => [name, this.texture(name)]));
    this.images = scan.batches.map((batch, index) => this.image(images[index], batch.wrap));
    [this.gBuffer, this.litBuffer] = [gl.createFramebuffer(), gl.createFramebuffer()];
  }

  // A linked program, and the location of each of its uniforms by name.
  program(vertex, fragment) {
    const gl = this.gl;
    const program = gl.createProgram();
    for (const [type, source] of [[gl.VERTEX_SHADER, vertex], [gl.FRAGMENT_SHADER, fragment]]) {
      const shader = gl.createShader(type);
      gl.shaderSource(shader, SHADER_HEAD + source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.bindAttribLocation(program, 0, "position"); // some drivers are slow unless an array is at 0
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(gl.getProgramInfoLog(program));
    const linked = { program };
    for (let index = 0; index < gl.getProgramParameter(program, gl.ACTIVE_UNIFORMS); index++) {
      const { name } = gl.getActiveUniform(program, index);
      linked[name.replace("[0]", "")] = gl.getUniformLocation(program, name);
    }
    gl.useProgram(program);
    TEXTURE_UNITS.forEach((name, unit) => gl.uniform1i(linked[name], unit));
    return linked;
  }

  activate(name) {
    this.gl.activeTexture(this.gl.TEXTURE0 + TEXTURE_UNITS.indexOf(name));
  }

  // A new texture, bound to the unit of this name.
  texture(name, filters = [this.gl.NEAREST, this.gl.NEAREST], wrap = [this.gl.CLAMP_TO_EDGE, this.gl.CLAMP_TO_EDGE]) {
    const gl = this.gl;
    const texture = gl.createTexture();
    this.activate(name);
    gl.bindTexture(gl.TEXTURE_2D, texture);
    [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER, gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T].forEach((setting, index) => {
      gl.texParameteri(gl.TEXTURE_2D, setting, [...filters, ...wrap][index]);
    });
    return texture;
  }

  image(bitmap, wrap = [null, null]) {
    const gl = this.gl;
    const modes = wrap.map((mode) => ([gl.CLAMP_TO_EDGE, gl.MIRRORED_REPEAT].includes(mode) ? mode : gl.REPEAT));
    const texture = this.texture("image", [gl.LINEAR_MIPMAP_LINEAR, gl.LINEAR], modes);
    const white = new ImageData(new Uint8ClampedArray(4).fill(255), 1);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA8, gl.RGBA, gl.UNSIGNED_BYTE, bitmap ?? white);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAX_LEVEL, 2); // a scan's atlas has tiny charts, which coarser levels mix
    gl.generateMipmap(gl.TEXTURE_2D);
    return texture;
  }

  // Store whole numbers, `width` to a texel, where the shaders' row() finds them.
  table(name, values, width) {
    const gl = this.gl;
    const rows = Math.floor(values.length / width / ROW) + 1;
    const padded = new Uint32Array(rows * ROW * width);
    padded.set(values);
    const [stored, format] = width === 1 ? [gl.R32UI, gl.RED_INTEGER] : [gl.RGBA32UI, gl.RGBA_INTEGER];
    this.activate(name);
    gl.texImage2D(gl.TEXTURE_2D, 0, stored, ROW, rows, 0, format, gl.UNSIGNED_INT, padded);
  }

  // Pixels per CSS pixel. More than the screen has, where it has few, smooths the edges, but takes a graphics card.
  get density() {
    return this.inSoftware ? 1 : clamp(devicePixelRatio, 1.5, 2);
  }

  // Give the offscreen buffers the canvas's present size.
  allocate() {
    const gl = this.gl;
    const size = [gl.canvas.clientWidth, gl.canvas.clientHeight].map((side) => Math.ceil(side * this.density) || 1);
    if (this.allocated === String(size)) return;
    this.allocated = String(size);
    [gl.canvas.width, gl.canvas.height] = size;
    gl.viewport(0, 0, ...size);
    const bytes = [gl.RGBA8, gl.RGBA, gl.UNSIGNED_BYTE];
    for (const [name, buffer, attachment, stored, format, type] of [
      ["lit", this.litBuffer, gl.COLOR_ATTACHMENT0, ...bytes],
      ["surfaces", this.gBuffer, gl.COLOR_ATTACHMENT0, ...bytes],
      ["owners", this.gBuffer, gl.COLOR_ATTACHMENT1, ...bytes],
      ["depths", this.gBuffer, gl.DEPTH_ATTACHMENT, gl.DEPTH_COMPONENT32F, gl.DEPTH_COMPONENT, gl.FLOAT],
    ]) {
      this.activate(name);
      gl.texImage2D(gl.TEXTURE_2D, 0, stored, ...size, 0, format, type, null);
      gl.bindFramebuffer(gl.FRAMEBUFFER, buffer);
      gl.framebufferTexture2D(gl.FRAMEBUFFER, attachment, gl.TEXTURE_2D, this.textures[name], 0);
    }
    gl.drawBuffers([gl.COLOR_ATTACHMENT0, gl.COLOR_ATTACHMENT1]);
    gl.readBuffer(gl.COLOR_ATTACHMENT1);
  }

  use(linked, buffer, vertices = null) {
    const { gl, camera } = this;
    gl.bindFramebuffer(gl.FRAMEBUFFER, buffer);
    gl.bindVertexArray(vertices);
    gl.useProgram(linked.program);
    gl.uniform2f(linked.viewport, gl.canvas.width, gl.canvas.height);
    gl.uniform1f(linked.focal, camera.focal * this.density);
    gl.uniform1f(linked.density, this.density);
    gl.uniformMatrix3fv(linked.axes, false, camera.axes.flat());
    gl.uniform3fv(linked.target, camera.target);
    gl.uniform1f(linked.eyeDistance, camera.distance);
  }

  // Send each segment's colour and flags, and return whether those of any element have changed in a way that shows.
  upload(looks, nearSides) {
    const flags = looks.map((look) => look.flags & (nearSides | HIDDEN | IS_WALL | BY_POINT | IN_FRONT));
    const [before, after, old] = [this.labels, this.scan.labels, this.flags];
    Object.assign(this, { labels: after, flags });
    this.table("segments", looks.flatMap((look) => [...look.colour, look.flags]), 4);
    if (before === after) return flags.some((own, label) => own !== old[label]);
    this.table("labels", after, 1);
    for (let at = 0; before && at < after.length; at++) if (old[before[at]] !== flags[after[at]]) return true;
    return !before;
  }

  // Bring the G-buffer and its light up to date. This alone takes longer with more elements.
  drawElements({ looks, cutaway }) {
    const { gl, camera, scan, elements } = this;
    this.allocate();
    const setting = String([this.allocated, camera.axes, camera.target, camera.distance, cutaway]);
    const eye = cutaway ? camera.axes[2] : [0, 0, 0];
    const nearSides = dot(eye.map((part) => (part < -0.01) + 8 * (part > 0.01)), [1, 2, 4]);
    if (!this.upload(looks, nearSides) && setting === this.drawn) return;
    this.drawn = setting;
    this.use(elements, this.gBuffer, this.vertices);
    gl.enable(gl.DEPTH_TEST);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.uniform1i(elements.nearSides, nearSides);
    gl.uniform1i(elements.cutsWalls, eye[2] > 0 && eye[2] < 0.999);
    gl.uniform3fv(elements.insideLow, scan.inside[0]);
    gl.uniform3fv(elements.insideHigh, scan.inside[1]);
    gl.uniform1i(elements.byHeight, Boolean(scan.heightColours));
    if (scan.heightColours) gl.uniform3fv(elements.heightColours, scan.heightColours.flat());
    for (const name of ["stump", "height", "largestRadius"]) gl.uniform1f(elements[name], scan[name] || 1e-6);
    this.activate("image");
    scan.batches.forEach(({ first, count, uvRange }, index) => {
      gl.bindTexture(gl.TEXTURE_2D, this.images[index]);
      gl.uniform2fv(elements.uvRange, uvRange ?? [0, 1]);
      gl.drawArrays(scan.mesh ? gl.TRIANGLES : gl.POINTS, scan.corners * first, scan.corners * count);
    });
    this.use(this.light, this.litBuffer);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
  }

  // Segments are named by their places. Those after `growth.label` are grey, and so is its own beyond `growth.radius`.
  draw(view) {
    const { gl, paint } = this;
    this.drawElements(view);
    this.use(paint, null);
    gl.uniform1i(paint.byScan, view.byScan);
    gl.uniform1i(paint.borders, Boolean(view.borders));
    gl.uniform1i(paint.outlined, view.outlined ?? -1);
    gl.uniform1i(paint.grownBefore, view.growth?.label ?? view.looks.length);
    if (view.growth) gl.uniform4f(paint.growth, ...view.growth.seed, view.growth.radius);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
  }

  // A function from a CSS pixel within this box to the element last drawn there, or -1.
  owners(left, top, right, bottom) {
    const { gl, density } = this;
    const [x0, x1] = [left, right].map((x) => clamp(Math.floor(x * density), 0, gl.canvas.width - 1));
    const [y0, y1] = [top, bottom].map((y) => clamp(Math.floor(y * density), 0, gl.canvas.height - 1));
    const [width, height] = [x1 - x0 + 1, y1 - y0 + 1];
    const pixels = new Uint32Array(width * height);
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.gBuffer);
    gl.readPixels(x0, gl.canvas.height - 1 - y1, width, height, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(pixels.buffer));
    return (x, y) => {
      const [column, row] = [Math.floor(x * density) - x0, y1 - Math.floor(y * density)];
      return column >= 0 && column < width && row >= 0 && row < height ? pixels[row * width + column] - 1 : -1;
    };
  }

  // The element drawn at the CSS pixel x, y or nearest to it within reach, and the point on it. Null if there is none.
  pick(x, y, reach) {
    const ownerAt = this.owners(x - reach, y - reach, x + reach, y + reach);
    let [element, least, place] = [-1, Infinity, null];
    for (let right = -reach; right <= reach; right++) {
      for (let down = -reach; down <= reach; down++) {
        const [owner, gap] = [ownerAt(x + right, y + down), Math.hypot(right, down)];
        if (owner >= 0 && gap < least) [element, least, place] = [owner, gap, [x + right, y + down]];
      }
    }
    const { scan, camera } = this;
    return place && { element, segment: scan.segmentOf(element), point: scan.meet(element, camera.ray(...place)) };
  }
}
