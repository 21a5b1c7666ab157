// Triangle meshes, drawn by NiiVue through an orthographic camera.
"use strict";

const MATTE = `#version 300 es
precision highp float;
uniform float opacity;
in vec4 vClr;
in vec3 vN;
out vec4 color;
void main() {
  vec3 normal = normalize(vN);
  normal *= normal.z < 0.0 ? -1.0 : 1.0;
  float light = max(dot(normal, normalize(vec3(-0.3, 0.35, 0.89))), 0.0);
  color = vec4(vClr.rgb * (0.5 + 0.5 * light) + 0.07 * pow(light, 30.0), opacity);
}`;

/** One NiiVue draws the meshes of all panels, since a page may have few contexts. */
class MeshPainter {
  static shared() {
    MeshPainter.started ??= startNiivue().then((viewer) => new MeshPainter(viewer));
    return MeshPainter.started;
  }

  constructor(viewer) {
    this.viewer = viewer;
    this.shader = viewer.setCustomMeshShader(MATTE, "Plain");
  }

  mesh({ vertices, faces }) {
    const white = new Uint8Array([255, 255, 255, 255]);
    const mesh = new niivue.NVMesh(
      vertices.slice(), Uint32Array.from(faces), "", white, 1, true, this.viewer.gl);
    mesh.meshShaderIndex = this.shader;
    return mesh;
  }

  /** Give each vertex the colour `colourAt(vertex)`. */
  colour(mesh, colourAt) {
    const count = mesh.pts.length / 3;
    mesh.rgba255 = new Uint8Array(4 * count).fill(255);
    for (let n = 0; n < count; n++) mesh.rgba255.set(colourAt(n), 4 * n);
    mesh.updateMesh(this.viewer.gl);
  }

  free(mesh) {
    mesh.unloadMesh(this.viewer.gl);
  }

  /** `axes` point right, up and to the eye; `depth` is the scene's reach in mm. */
  draw(panel, meshes, { axes, centre, perMm, depth }) {
    const { gl, canvas } = this.viewer;
    const { width, height } = panel.canvas;
    if (canvas.width !== width || canvas.height !== height) {
      Object.assign(canvas, { width, height });
    }
    const matrix = (rows, origin) => new Float32Array([0, 1, 2, 3].flatMap((column) => [
      ...rows.map((row) => (column < 3 ? row[column] : -dot(row, origin))), column === 3,
    ]));
    const zooms = [(2 * perMm) / panel.width, (2 * perMm) / panel.height, -1 / depth];
    const projection = matrix(axes.map((axis, n) => times(axis, zooms[n])), centre);
    const turn = matrix(axes, [0, 0, 0]);
    gl.viewport(0, 0, width, height);
    gl.clearColor(1, 1, 1, 1);
    gl.clearDepth(1);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    this.viewer.meshes = meshes;
    const isOpen = ({ pts, tris }) => tris.length < 2 * pts.length - 12;
    for (const front of meshes.some(isOpen) ? [gl.CCW, gl.CW] : [gl.CCW]) { // its inside shows
      gl.frontFace(front);
      this.viewer.drawMesh3D(true, 1, projection, turn, turn);
    }
    panel.pen.drawImage(canvas, 0, 0, panel.width, panel.height);
  }
}

/** The view of one surface, which all its panels share. */
class Camera {
  constructor({ vertices, view }) {
    this.home = view;
    const [low, high] = [[Infinity, Infinity, Infinity], [-Infinity, -Infinity, -Infinity]];
    for (let n = 0; n < vertices.length; n += 3) {
      view.forEach((axis, k) => {
        const along = axis[0] * vertices[n] + axis[1] * vertices[n + 1] + axis[2] * vertices[n + 2];
        [low[k], high[k]] = [Math.min(low[k], along), Math.max(high[k], along)];
      });
    }
    const middle = low.map((value, k) => (value + high[k]) / 2);
    this.middle = [0, 1, 2].map((k) => dot(middle, view.map((axis) => axis[k])));
    this.spans = minus(high, low);
    this.length = Math.hypot(...this.spans);
    this.reset();
  }

  reset() {
    Object.assign(this, { axes: this.home, centre: this.middle, zoom: 1 });
  }

  /** What a panel sees, from the front or from behind. */
  on(panel, back) {
    const fit = Math.min(0.92 * panel.width / this.spans[0], 0.86 * panel.height / this.spans[1]);
    const axes = this.axes.map((axis, n) => times(axis, back && n !== 1 ? -1 : 1));
    const { centre } = this;
    const perMm = fit * this.zoom;
    const toScreen = (point) => {
      const [x, y, z] = axes.map((axis) => perMm * dot(axis, minus(point, centre)));
      return [panel.width / 2 + x, panel.height / 2 - y, z];
    };
    return { axes, centre, perMm, toScreen, depth: 2 * this.length };
  }

  /** Look from a direction, keeping the picture as upright as it was. */
  lookFrom(eye) {
    const towards = unit(eye);
    const [right, up] = this.axes;
    const side = Math.abs(dot(up, towards)) < 0.9
      ? unit(cross(up, towards))
      : unit(minus(right, times(towards, dot(right, towards))));
    this.axes = [side, cross(towards, side), towards];
  }

  turn(across, down) {
    const [right, up, eye] = this.axes;
    this.lookFrom(eye.map((value, k) => value - across * right[k] + down * up[k]));
  }
}

/** The front-most vertex within `reach` pixels of a place on the screen, or -1. */
function vertexAt(vertices, { axes, perMm, toScreen }, x, y, reach) {
  const [[a, b, c], [d, e, f], [g, i, j]] = axes.map((axis) => times(axis, perMm));
  const [left, top] = toScreen([0, 0, 0]);
  let [found, front] = [-1, -Infinity];
  for (let n = 0; n < vertices.length; n += 3) {
    const [p, q, r] = [vertices[n], vertices[n + 1], vertices[n + 2]];
    const gap = (left + a * p + b * q + c * r - x) ** 2 + (top - d * p - e * q - f * r - y) ** 2;
    if (gap > reach * reach) continue;
    const height = g * p + i * q + j * r - 2 * Math.sqrt(gap);
    if (height > front) [found, front] = [n / 3, height];
  }
  return found;
}
