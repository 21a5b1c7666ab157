// A scene as the page holds it, and small helpers for numbers, vectors and colours.
"use strict";

/** Replace every packed array in a tree by a typed array; what is under `later` waits. */
async function unpack(tree) {
  if (tree === null || typeof tree !== "object" || ArrayBuffer.isView(tree)) return tree;
  if (typeof tree.gzip === "string" && tree.bytes) return unpackArray(tree);
  for (const key of Object.keys(tree)) {
    if (key !== "later") tree[key] = await unpack(tree[key]);
  }
  return tree;
}

async function unpackArray({ gzip, bytes, low, step, missing }) {
  const text = atob(gzip);
  const zipped = new Uint8Array(text.length);
  for (let n = 0; n < text.length; n++) zipped[n] = text.charCodeAt(n);
  const stream = new Response(zipped).body.pipeThrough(new DecompressionStream("gzip"));
  const Type = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array }[bytes];
  const codes = new Type(await new Response(stream).arrayBuffer());
  if (step === undefined) return codes;
  const values = new Float32Array(codes.length);
  for (let n = 0; n < codes.length; n++) {
    values[n] = codes[n] === missing ? NaN : low + step * codes[n];
  }
  return values;
}

/** Start a report: `show` gets the viewer's element and the scene. */
async function openReport(show) {
  for (const link of document.querySelectorAll("figcaption a[download]")) {
    const svg = link.closest("figure").querySelector("svg");
    const text = new XMLSerializer().serializeToString(svg);
    link.href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
  }
  const viewer = document.getElementById("viewer");
  try {
    // A study in which every case failed has no viewer.
    if (viewer) await show(viewer, await unpack(JSON.parse(document.getElementById("scene").text)));
  } catch (error) {
    const words = "The viewer could not start; it needs WebGL 2. The figures for print are below.";
    for (const each of document.querySelectorAll(".viewer")) each.replaceChildren(h("p.note", words));
    throw error;
  }
  requestAnimationFrame(() => (document.body.dataset.ready = "true"));
}

/** Start NiiVue on a canvas of its own, from which panels copy what it draws. */
async function startNiivue(options = {}) {
  const canvas = document.createElement("canvas");
  h("div", canvas);
  const viewer = new niivue.Niivue({
    interactive: false, isResizeCanvas: false, logLevel: "error", loadingText: "",
    crosshairWidth: 0, isOrientationTextVisible: false, ...options,
  });
  return viewer.attachToCanvas(canvas);
}

function figures(value, digits = 3, signed = false) {
  if (value === null || !Number.isFinite(value)) return "–";
  const rounded = Number(value.toPrecision(digits)) || 0;
  const text = rounded.toLocaleString("en", { maximumSignificantDigits: digits });
  return (signed && rounded > 0 ? "+" : "") + text.replace("-", "−");
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const minus = (a, b) => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
const times = (a, factor) => a.map((value) => value * factor);
const unit = (a) => times(a, 1 / Math.hypot(...a));
const cross = (a, b) => [
  a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0],
];

const rgb = (colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
const LEFT_OUT = rgb("#8a8f94");

/** The function from a value to its colour on a scale; NaN is grey. */
function colourOn({ palette, low, high }) {
  const stops = palette.map(rgb);
  const ramp = Array.from({ length: 256 }, (_, n) => {
    const place = (n / 255) * (stops.length - 1);
    const first = Math.min(Math.floor(place), stops.length - 2);
    return stops[first].map((c, k) => c + (stops[first + 1][k] - c) * (place - first));
  });
  return (value) =>
    ramp[Math.round(255 * clamp((value - low) / (high - low), 0, 1))] ?? LEFT_OUT;
}
