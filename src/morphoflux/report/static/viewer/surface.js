// Panels that show a surface and turn together.
"use strict";

const pointOf = (vertices, n) => [...vertices.subarray(3 * n, 3 * n + 3)];

const LANDMARK = "#009e73";
const landmarkMarks = ({ landmarks = [] }) =>
  landmarks.map(({ name, position_mm: point }) => ({ name, point, colour: LANDMARK }));

class SurfaceView {
  /** By default there are two panels, for the two faces. */
  constructor(painter, scene, backs = [false, true]) {
    Object.assign(this, { painter, scene, camera: new Camera(scene), key: new Key() });
    this.marks = []; // {name, point, colour}; with no colour, a number in a ring
    this.onPick = null; // gets the point that was clicked
    this.slots = backs.map((back, n) => {
      const slot = { back, meshes: [], title: n ? "" : scene.title, subtitle: "" };
      slot.panel = new Panel(`${scene.title}, in 3-D`, () => this.paint(slot, n));
      this.listen(slot);
      return slot;
    });
    const canvases = this.slots.map((slot) => slot.panel.canvas);
    this.element = h("div", h("div.panels", canvases), this.key.canvas);
  }

  /** Show the same meshes in every panel. */
  show(meshes, key) {
    for (const slot of this.slots) slot.meshes = meshes;
    this.key.show(key);
    this.redraw();
  }

  redraw() {
    for (const slot of this.slots) slot.panel.redraw();
  }

  resetButton() {
    return button("Reset view", () => {
      this.camera.reset();
      this.redraw();
    });
  }

  /** Turn to the triangles of which `holds(vertex)`, unless a panel already faces them. */
  face(holds) {
    const { vertices, faces } = this.scene;
    let [sum, area, seen] = [[0, 0, 0], 0, 0];
    for (let n = 0; n < faces.length; n += 3) {
      if (!holds(faces[n])) continue;
      const [a, b, c] = [0, 1, 2].map((k) => pointOf(vertices, faces[n + k]));
      const normal = cross(minus(b, a), minus(c, a));
      sum = sum.map((value, k) => value + normal[k]);
      area += Math.hypot(...normal);
      seen += Math.abs(dot(normal, this.camera.home[2]));
    }
    this.camera.reset();
    if (seen < 0.35 * area) this.camera.lookFrom(sum);
    this.redraw();
  }

  pick({ panel, back }, x, y) {
    const { vertices } = this.scene;
    const seen = this.camera.on(panel, back);
    const edge = (seen.perMm * this.camera.length) / Math.sqrt(vertices.length / 3);
    const vertex = vertexAt(vertices, seen, x, y, Math.max(1.5 * edge, 3));
    return vertex < 0 ? null : pointOf(vertices, vertex);
  }

  paint(slot, index) {
    const { panel } = slot;
    const seen = this.camera.on(panel, slot.back);
    this.painter.draw(panel, slot.meshes, seen);
    const end = panel.text(slot.title, 12, 16, { bold: true, halo: true });
    panel.text(slot.subtitle, end + 8, 16.5, { colour: FAINT, size: 12, halo: true });
    if (index === 0) {
      panel.scaleBar(seen.perMm, INK);
      this.paintAxes(panel, seen.axes);
    }
    const taken = [];
    for (const { name, point, colour } of this.marks) {
      const [x, y, z] = seen.toScreen(point);
      const front = this.pick(slot, x, y);
      const depth = front ? (seen.toScreen(front)[2] - z) / seen.perMm : 0;
      const isHidden = depth > this.camera.length / 40;
      if (colour) {
        panel.pen.globalAlpha = isHidden ? 0.3 : 1;
        panel.disc(x, y, 5.5, colour, "#fff");
        const [align, step] = x > 0.8 * panel.width ? ["right", -9] : ["left", 9];
        panel.text(name, x + step, y - 10, { bold: true, halo: true, align });
        panel.pen.globalAlpha = 1;
      } else if (!isHidden && taken.every(([a, b]) => Math.hypot(x - a, y - b) > 34)) {
        taken.push([x, y]);
        const [a, b] = [clamp(x + 24, 14, panel.width - 14), Math.max(y - 28, 36)];
        panel.line([[x, y], [a, b]], INK);
        panel.badge(name, a, b);
      }
    }
  }

  paintAxes(panel, [right, up]) {
    const [x, y] = [panel.width - 38, panel.height - 36];
    [..."xyz"].forEach((name, k) => {
      if (Math.hypot(right[k], up[k]) < 0.35) return;
      panel.line([[x, y], [x + 18 * right[k], y - 18 * up[k]]], FAINT);
      const style = { colour: FAINT, size: 11, align: "center" };
      panel.text(name, x + 26 * right[k], y - 26 * up[k], style);
    });
  }

  listen(slot) {
    const { canvas } = slot.panel;
    let last = null;
    let travel = 0;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      [last, travel] = [event, 0];
    };
    canvas.onpointermove = (event) => {
      if (!last) return;
      const { camera } = this;
      const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
      [last, travel] = [event, travel + Math.hypot(dx, dy)];
      if (event.shiftKey) {
        const { axes: [right, up], perMm } = camera.on(slot.panel, slot.back);
        camera.centre = camera.centre.map((c, k) => c - (dx * right[k] - dy * up[k]) / perMm);
      } else {
        camera.turn(dx / 120, (slot.back ? -dy : dy) / 120);
      }
      this.redraw();
    };
    canvas.onpointercancel = () => (last = null);
    canvas.onpointerup = (event) => {
      const point = last && travel < 4 && this.pick(slot, event.offsetX, event.offsetY);
      last = null;
      if (point) this.onPick?.(point);
    };
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // a plain wheel scrolls the page
      event.preventDefault();
      this.camera.zoom = clamp(this.camera.zoom * Math.exp(-clamp(event.deltaY, -40, 40) / 200), 0.5, 20);
      this.redraw();
    };
  }
}

const SURFACE_HELP = "Drag to turn, Shift-drag to move, Ctrl-scroll to zoom.";

/** A viewer of a scene's heat maps, with a tab for each. `isLeftOut` may grey vertices. */
async function showHeatMaps(element, scene) {
  const painter = await MeshPainter.shared();
  const view = new SurfaceView(painter, scene);
  const mesh = painter.mesh(scene);
  const note = h("p.note");
  const clusters = Object.entries(scene.clusters ?? {}).map(([name, point]) => ({ name, point }));
  view.marks = [...clusters.slice(0, 8), ...landmarkMarks(scene)];
  chooseRows(".places [data-id]", element, (id) => {
    const point = scene.clusters[id];
    view.marks = point ? [{ name: id, point }] : clusters.slice(0, 8);
    const reach = view.camera.length / 15;
    view.face((n) => point && Math.hypot(...minus(pointOf(scene.vertices, n), point)) < reach);
  });
  const chooser = tabs(scene.layers.map((layer) => layer.name), (index) => {
    const layer = scene.layers[index];
    const colour = colourOn(layer.scale);
    painter.colour(mesh, (n) => colour(view.isLeftOut?.(n) ? NaN : layer.values[n]));
    view.show([mesh], layer.scale);
    note.textContent = `${layer.note} ${SURFACE_HELP}`;
  });
  const bar = h("div.bar", chooser, saveButton(view.element, "map"), view.resetButton());
  element.replaceChildren(bar, view.element, note);
  chooser.choose(0);
  view.recolour = () => chooser.choose(chooser.index);
  return view;
}
