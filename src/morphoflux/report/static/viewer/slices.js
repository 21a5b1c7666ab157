// Three planes through one or two scans, which NiiVue cuts, with a shared cursor.
"use strict";

const SLICE_HELP = "Drag to move through the planes, Ctrl-scroll to zoom.";
const SLICE_PLANES = [
  { name: "Axial", axes: [0, 1, 2] },
  { name: "Coronal", axes: [0, 2, 1] },
  { name: "Sagittal", axes: [1, 2, 0] },
];

class SliceView {
  static async of(scans, point) {
    const viewer = await startNiivue({ backColor: [0, 0, 0, 1] });
    const images = await Promise.all(scans.map(({ shape, origin, spacing: s, values }) => {
      const affine = [s, 0, 0, origin[0], 0, s, 0, origin[1], 0, 0, s, origin[2], 0, 0, 0, 1];
      const file = niivue.NVImage.createNiftiArray(shape, [s, s, s], affine, 2, values);
      return niivue.NVImage.new(file.buffer, "scan.nii", "gray");
    }));
    // NiiVue leaves an overlay clear at its lowest value, so none may reach that.
    images.forEach((image, n) => Object.assign(image, { cal_min: n ? -1.5 : 0, cal_max: 255 }));
    Object.assign(viewer, { volumes: images, back: images[0], overlays: images.slice(1) });
    viewer.updateGLVolume();
    return new SliceView(viewer, scans, point);
  }

  constructor(viewer, scans, point) {
    const { shape, origin, spacing } = scans[0];
    Object.assign(this, { viewer, scans, key: new Key(), zoom: 1, scan: 0 });
    this.spans = times(shape, spacing);
    this.middle = origin.map((value, k) => value + (this.spans[k] - spacing) / 2);
    this.point = point ?? this.middle;
    this.focus = this.middle;
    this.decorate = () => {}; // draws over a panel's slice
    this.describe = () => ""; // says what lies at a point
    this.panels = SLICE_PLANES.map((plane, index) => {
      const panel = new Panel(`${plane.name} slice`, () => this.paint(panel, index));
      this.listen(panel, index);
      return panel;
    });
    const canvases = this.panels.map((panel) => panel.canvas);
    this.element = h("div", h("div.panels.slices", canvases), this.key.canvas);
  }

  redraw() {
    for (const panel of this.panels) panel.redraw();
  }

  moveTo(point) {
    this.point = point;
    this.setZoom(this.zoom);
  }

  setZoom(zoom) {
    this.zoom = clamp(zoom, 1, 8);
    const share = Math.min(1, 1.5 * (1 - 1 / this.zoom));
    this.focus = this.middle.map((value, k) => value + share * (this.point[k] - value));
    this.redraw();
  }

  /** Tabs for the scans and any further views, and a box that flickers between two. */
  controls(more = [], first = 0) {
    const chooser = tabs([...this.scans.map((scan) => scan.name), ...more], (index) => {
      this.scan = index;
      this.redraw();
    }, first);
    this.scan = first;
    let timer;
    const flicker = tick("Flicker", false, (isOn) => {
      clearInterval(timer);
      if (isOn) timer = setInterval(() => chooser.choose(this.scan ? 0 : 1), 450);
    });
    return [chooser, flicker];
  }

  seenOn(panel, index) {
    const { axes } = SLICE_PLANES[index];
    const [across, up] = axes;
    const { focus, point } = this;
    const perMm = (this.zoom * panel.width) / Math.max(...this.spans);
    const toScreen = (at) => [
      panel.width / 2 + perMm * (at[across] - focus[across]),
      panel.height / 2 - perMm * (at[up] - focus[up]),
    ];
    const toPoint = (x, y) => Object.assign([...point], {
      [across]: focus[across] + (x - panel.width / 2) / perMm,
      [up]: focus[up] - (y - panel.height / 2) / perMm,
    });
    return { axes, point, perMm, toScreen, toPoint };
  }

  /** NiiVue's picture of one scan's slice, two pixels to a voxel. */
  cut(index, scan) {
    const { viewer } = this;
    const [across, up] = SLICE_PLANES[index].axes;
    const { shape } = this.scans[0];
    Object.assign(viewer.canvas, { width: 2 * shape[across], height: 2 * shape[up] });
    viewer.overlayAlphaShader = scan;
    viewer.scene.crosshairPos = this.point.map((at, k) => 0.5 + (at - this.middle[k]) / this.spans[k]);
    viewer.setSliceType(index);
    return viewer.canvas;
  }

  /** Past the two scans comes their overlay: the first orange and the second blue. */
  picture(index) {
    if (this.scan < this.scans.length) return this.cut(index, this.scan);
    const [whole, other] = ["#ff8000", "#007fff"].map((tint, scan) => {
      const grey = this.cut(index, scan);
      const pen = h("canvas", { width: grey.width, height: grey.height }).getContext("2d");
      pen.drawImage(grey, 0, 0);
      Object.assign(pen, { globalCompositeOperation: "multiply", fillStyle: tint });
      pen.fillRect(0, 0, grey.width, grey.height);
      return pen;
    });
    whole.globalCompositeOperation = "lighter";
    whole.drawImage(other.canvas, 0, 0);
    return whole.canvas;
  }

  paint(panel, index) {
    const seen = this.seenOn(panel, index);
    const [across, up, depth] = seen.axes;
    const { pen, width, height } = panel;
    pen.fillStyle = "#000";
    pen.fillRect(0, 0, width, height);
    const [x, y] = seen.toScreen(this.middle);
    const [wide, tall] = [across, up].map((k) => this.spans[k] * seen.perMm);
    pen.imageSmoothingQuality = "high";
    pen.drawImage(this.picture(index), x - wide / 2, y - tall / 2, wide, tall);
    this.decorate(panel, seen);

    const [a, b] = seen.toScreen(this.point);
    for (const [near, far] of [[0, 9], [width - 9, width]]) {
      panel.line([[a, near], [a, far]], "#7fd4ff", 1.5);
      panel.line([[near, b], [far, b]], "#7fd4ff", 1.5);
    }
    Object.assign(pen, { shadowColor: "#000", shadowBlur: 4 });
    const white = { colour: "#fff", align: "center" };
    const { ends } = this.scans[0];
    panel.text(ends[across][0], 18, height / 2, white);
    panel.text(ends[across][1], width - 18, height / 2, white);
    panel.text(ends[up][1], width / 2, 19, white);
    const place = `${"xyz"[depth]} = ${figures(this.point[depth])} mm`;
    panel.text(place, width - 12, height - 16, { colour: "#fff", align: "right", size: 12 });
    const corner = [this.scans[this.scan]?.name ?? "Overlay", "", this.describe(this.point)];
    panel.text(corner[index], 12, 19, { colour: "#fff", bold: !index });
    panel.scaleBar(seen.perMm, "#fff");
  }

  listen(panel, index) {
    const { canvas } = panel;
    canvas.onpointerdown = canvas.onpointermove = (event) => {
      if (event.buttons !== 1) return;
      const point = this.seenOn(panel, index).toPoint(event.offsetX, event.offsetY);
      const reach = times(this.spans, 0.499);
      this.point = point.map((at, k) => clamp(at, this.middle[k] - reach[k], this.middle[k] + reach[k]));
      this.redraw();
    };
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // a plain wheel scrolls the page
      event.preventDefault();
      this.setZoom(this.zoom * Math.exp(-clamp(event.deltaY, -40, 40) / 200));
    };
  }
}
