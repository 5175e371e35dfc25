// Three passes: the elements into a G-buffer, light on that, and the segments' colours on top. New labels need only the last.
"use strict";

const ROW = 2048; // texels in a row of the tables of labels and of segments
// A segment's flags. The lowest six bits are the sides of the room that it is cut away with: -x, -y, -z, +x, +y, +z.
const [HIDDEN, IS_WALL, BY_POINT, IN_FRONT] = [64, 128, 256, 512];

// Depth is stored as its logarithm, which keeps its precision at any zoom and is what eye-dome lighting compares.
const SHADER_HEAD = `#version 300 es
precision highp float;
precision highp int;
const float OCTAVES = 80.0, LEVEL = 0.8, FORWARD = 0.5;
uniform highp usampler2D labels, segments;
uniform mat3 axes;
uniform vec3 target;
uniform vec2 viewport;
uniform float eyeDistance, focal, density;
uvec4 row(highp usampler2D table, int index) {
  return texelFetch(table, ivec2(index % ${ROW}, index / ${ROW}), 0);
}
`;

// As Cutaway.unobstructed.
const ELEMENTS = `
uniform vec3 insideLow, insideHigh, heightColours[4];
uniform float stump, height;
uniform int nearSides, cutsWalls, byHeight;
int flagsOf(int element) {
  return int(row(segments, int(row(labels, element).r)).a);
}
bool isHidden(int flags) {
  return (flags & (nearSides | ${HIDDEN})) != 0;
}
bool isCut(int flags, vec3 place) {
  int beyond = int(dot(step(place, insideLow), vec3(1, 2, 4)) + dot(step(insideHigh, place), vec3(8, 16, 32)));
  int farWalls = (nearSides >> 3 | nearSides << 3) & 27;
  if ((flags & ${IS_WALL}) != 0 && cutsWalls == 1) return place.z > stump && (beyond & farWalls) == 0;
  return (flags & ${IS_WALL | BY_POINT}) != 0 && (beyond & nearSides) != 0;
}
vec3 seenFromEye(vec3 place) {
  return (place - target) * axes - vec3(0, 0, eyeDistance);
}
vec4 surface(vec3 colour, vec3 place, vec3 facing) {
  float level = clamp(3.0 * place.z / height + 1.5, 0.0, 2.999);
  if (byHeight == 1) colour = mix(heightColours[int(level)], heightColours[int(level) + 1], fract(level));
  return vec4(colour, clamp(0.74 + 0.32 * dot(facing, vec3(-0.25, 0.66, 0.71)), 0.74, 1.0));
}
float storedDepth(float depth, int flags) {
  return LEVEL + log2(depth) / OCTAVES - ((flags & ${IN_FRONT}) != 0 ? FORWARD : 0.0);
}
vec4 identity(int element) {
  return vec4(ivec4(element + 1) >> ivec4(0, 8, 16, 24) & 255) / 255.0;
}
`;

const DISC_VERTEX = `${ELEMENTS}
in vec3 position, normal, colour;
in float size;
uniform float largestRadius;
flat out vec4 paint;
flat out vec2 slope;
flat out float depth, radius;
flat out int element, flags;
void main() {
  vec3 place = 2.0 * position - 1.0, seen = seenFromEye(place);
  element = gl_VertexID;
  flags = flagsOf(element);
  depth = -seen.z;
  bool gone = isHidden(flags) || isCut(flags, place) || depth < 0.01 * eyeDistance;
  gl_Position = gone ? vec4(2, 2, 2, 1) : vec4(2.0 * focal * seen.xy / viewport, 0, depth);
  gl_PointSize = clamp(2.0 * size * size * largestRadius * focal / depth, 2.5, 96.0);
  radius = 0.5 * gl_PointSize * depth / focal;

  vec3 facing = normalize(normal) * axes;
  float towards = dot(facing, seen / seen.z);
  if (towards < 0.0) facing = -facing;
  slope = facing.xy / max(abs(towards), 0.3); // a disc seen edge on would vanish
  paint = surface(colour, place, facing);
}`;

const G_BUFFER = `
layout(location = 0) out vec4 pixel;
layout(location = 1) out vec4 owner;
flat in int element, flags;
`;

const DISC_FRAGMENT = `${ELEMENTS}${G_BUFFER}
flat in vec4 paint;
flat in vec2 slope;
flat in float depth, radius;
void main() {
  vec2 offset = (2.0 * gl_PointCoord - 1.0) * vec2(1, -1);
  float tilt = dot(offset, slope), offCentre = dot(offset, offset) + tilt * tilt;
  if (offCentre > 1.0) discard;
  gl_FragDepth = storedDepth(depth + radius * (tilt + 0.5 * offCentre), flags); // domed, so that discs meet halfway
  pixel = paint;
  owner = identity(element);
}`;

const FACE_VERTEX = `${ELEMENTS}
in vec3 position, colour;
in vec2 uv;
uniform vec2 uvRange;
out vec3 place, seen, tint;
out vec2 texel;
flat out int element, flags;
void main() {
  place = 2.0 * position - 1.0;
  seen = seenFromEye(place);
  element = gl_VertexID / 3;
  flags = flagsOf(element);
  tint = colour;
  texel = (uvRange.x + uvRange.y * uv) * vec2(1, -1) + vec2(0, 1);
  vec4 projected = vec4(2.0 * focal * seen.xy / viewport, -seen.z - 0.02 * eyeDistance, -seen.z);
  gl_Position = isHidden(flags) ? vec4(2, 2, 2, 1) : projected;
}`;

const FACE_FRAGMENT = `${ELEMENTS}${G_BUFFER}
in vec3 place, seen, tint;
in vec2 texel;
uniform sampler2D image;
void main() {
  pixel = surface(tint * texture(image, texel).rgb, place, normalize(cross(dFdx(seen) * focal, dFdy(seen) * focal)));
  if (isCut(flags, place)) discard;
  gl_FragDepth = storedDepth(-seen.z, flags);
  owner = identity(element);
}`;

const SCREEN_VERTEX = `
void main() {
  gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1);
}`;

// Boucheny's eye-dome lighting. Opposite neighbours cancel on a plane, so only creases and silhouettes darken.
// It gives the scan's colour in that light, and in alpha the light for a segment's colour.
const LIGHT_FRAGMENT = `
uniform highp sampler2D surfaces, depths;
out vec4 pixel;
float depthAt(vec2 place) {
  return textureLod(depths, place / viewport, 0.0).r * OCTAVES * log(2.0) * focal / density; // in CSS pixels
}
void main() {
  vec2 here = gl_FragCoord.xy;
  pixel = texelFetch(surfaces, ivec2(here), 0);
  if (pixel.a == 0.0) return;
  float own = depthAt(here), shadow = 0.0, reach = 1.0;
  for (int ring = 0; ring < 8; ring++, reach *= 1.5) {
    vec2 offset = round(reach * density * vec2(cos(1.2 * float(ring)), sin(1.2 * float(ring))));
    float hollow = max(own - depthAt(here + offset), -3.0 * reach) + max(own - depthAt(here - offset), -3.0 * reach);
    shadow += clamp((hollow - 2.5) / (reach + 4.0), 0.0, 2.0);
  }
  pixel = vec4(pixel.rgb * mix(pixel.a, 1.0, 0.5), pixel.a) * exp(-0.045 * shadow);
}`;

const PAINT_FRAGMENT = `
uniform highp sampler2D lit, owners, depths;
uniform vec4 growth; // a seed, and how far its segment has grown from it
uniform int byScan, borders, grownBefore, outlined;
out vec4 pixel;
int labelAt(ivec2 place) {
  int element = int(dot(round(255.0 * texelFetch(owners, place, 0).rgb), vec3(1, 256, 65536))) - 1;
  return element < 0 ? -1 : int(row(labels, element).r);
}
bool differs(ivec2 here, int label, int reach) {
  return labelAt(here + ivec2(reach, 0)) != label || labelAt(here + ivec2(0, reach)) != label;
}
bool hasGrown(ivec2 here) {
  float depth = exp2((texelFetch(depths, here, 0).r - LEVEL + FORWARD) * OCTAVES);
  vec3 seen = vec3((vec2(here) - 0.5 * viewport) * depth / focal, eyeDistance - depth);
  return distance(target + axes * seen, growth.xyz) <= growth.w;
}
void main() {
  ivec2 here = ivec2(gl_FragCoord.xy);
  int label = labelAt(here), width = int(2.0 * density);
  pixel = vec4(0);
  if (label < 0) return;
  vec4 light = texelFetch(lit, here, 0);
  vec3 own = vec3(row(segments, label).rgb) / 255.0, colour = byScan == 1 ? light.rgb : own * light.a;
  if (label > grownBefore || (label == grownBefore && !hasGrown(here))) colour = vec3(0.86, 0.87, 0.89) * light.a;
  if (label == outlined) {
    if (byScan == 1) colour = mix(colour, own, 0.3);
    if (differs(here, label, width) || differs(here, label, -width)) colour = vec3(0.08, 0.1, 0.16);
  } else if (borders == 1 && differs(here, label, width / 2)) colour = own;
  else if (outlined >= 0) colour = mix(colour, vec3(0.93) * light.a, 0.3);
  pixel = vec4(colour, 1);
}`;
