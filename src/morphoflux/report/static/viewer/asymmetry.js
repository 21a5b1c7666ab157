// One specimen: its heat maps, the overlay of its sides, and the morph between them.
"use strict";

class AsymmetryView {
  constructor(element, painter, scene) {
    this.painter = painter;
    this.view = new SurfaceView(painter, scene);
    this.note = h("p.note");
    this.cluster = null;
    this.pins = null; // in the app, the points that the user is placing
    this.tabs = tabs([...scene.layers.map((layer) => layer.name), "Overlay"], () => this.update());
    const [left, right] = scene.sides.map((side) => side.name);
    const range = { min: 0, max: 100, step: 1, value: 0, title: `${right} → ${left}` };
    this.morph = slider("Morph", range, (value) => `${value} %`, () => this.update());
    const bar = h("div.bar", this.tabs, this.morph,
      saveButton(this.view.element, "asymmetry"), this.view.resetButton());
    element.replaceChildren(bar, this.view.element, this.note);
    this.right = painter.mesh(scene);
    this.setScene(scene);
  }

  /** Show other values on the same right side. */
  setScene(scene) {
    this.scene = scene;
    if (this.left) this.painter.free(this.left);
    this.left = this.painter.mesh(scene.left);
    const colour = rgb(scene.sides[0].colour);
    this.painter.colour(this.left, () => colour);
    this.update();
  }

  showCluster(id) {
    this.cluster = id && Number(id);
    if (id) this.view.face((n) => this.scene.clusterIds[n] === this.cluster);
    if (id && !this.scene.layers[this.tabs.index]) this.tabs.choose(0);
    this.update();
  }

  update() {
    const { scene, view, right } = this;
    const share = this.morph.input.valueAsNumber / 100;
    const layer = scene.layers[this.tabs.index];
    for (let n = 0; n < right.pts.length; n++) {
      right.pts[n] = scene.vertices[n] + share * scene.steps[n];
    }
    const [left, own] = scene.sides;
    view.slots[0].subtitle = share ? `${figures(100 * share)} % of the way to: ${left.name}` : "";
    if (layer) {
      this.painter.colour(right, this.colourAt(layer));
      view.show([right], layer.scale);
    } else {
      const colour = rgb(own.colour);
      this.painter.colour(right, () => colour);
      view.show([right, this.left], scene.sides);
    }
    view.marks = [...this.numbers(layer), ...(this.pins ?? landmarkMarks(scene))];
    const overlay = "Both sides in one place. The one that stands out hides the other.";
    this.note.textContent = `${layer?.note ?? overlay} ${SURFACE_HELP}`;
  }

  colourAt({ scale, values }) {
    const colour = colourOn(scale);
    const ids = this.scene.clusterIds;
    if (!this.cluster) return (n) => colour(values[n]);
    const pale = (part) => 0.25 * part + 0.75 * 235;
    const chosen = rgb("#00b3c7");
    const rim = this.rimOf(this.cluster);
    return (n) => {
      if (rim.has(n)) return chosen;
      return ids[n] === this.cluster ? colour(values[n]) : colour(values[n]).map(pale);
    };
  }

  /** The vertices that lie just outside a cluster. */
  rimOf(id) {
    const { faces, clusterIds } = this.scene;
    const rim = new Set();
    for (let n = 0; n < faces.length; n++) {
      const next = faces[n % 3 === 2 ? n - 2 : n + 1];
      if (clusterIds[faces[n]] === id && clusterIds[next] !== id) rim.add(next);
    }
    return rim;
  }

  numbers(layer) {
    const { clusters, clusterIds, vertices } = this.scene;
    if (!this.cluster) {
      return Object.entries(layer ? clusters : {}).map(([name, point]) => ({ name, point }));
    }
    const members = [...clusterIds.keys()].filter((n) => clusterIds[n] === this.cluster);
    const mean = (k) => members.reduce((sum, n) => sum + vertices[3 * n + k], 0) / members.length;
    return [{ name: String(this.cluster), point: [0, 1, 2].map(mean) }];
  }
}

async function showAsymmetry(element, scene) {
  const shown = new AsymmetryView(element, await MeshPainter.shared(), scene);
  chooseRows("#clusters [data-id]", element, (id) => shown.showCluster(id));
}
