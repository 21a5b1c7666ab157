// A canvas that is drawn in CSS pixels, and the marks that all pictures share.
"use strict";

const INK = "#1c2530";
const FAINT = "#5b6673";

class Panel {
  static ratio = () => Math.max(window.devicePixelRatio, 1.5);

  /** `paint` is called in the next frame after `redraw`, and when the size changes. */
  constructor(description, paint) {
    this.canvas = h("canvas", { role: "img", ariaLabel: description });
    this.pen = this.canvas.getContext("2d");
    this.paint = paint;
    const isResized = () => this.width !== this.canvas.clientWidth || this.height !== this.canvas.clientHeight;
    new ResizeObserver(() => isResized() && this.draw()).observe(this.canvas);
  }

  redraw() {
    this.waiting ||= requestAnimationFrame(() => this.draw());
  }

  draw() {
    cancelAnimationFrame(this.waiting);
    this.waiting = 0;
    const { canvas } = this;
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    if (!this.width) return;
    canvas.width = Math.round(this.width * Panel.ratio());
    canvas.height = Math.round(this.height * Panel.ratio());
    this.pen.scale(Panel.ratio(), Panel.ratio());
    this.paint(this);
  }

  text(words, x, y, { colour = INK, align = "left", size = 13, bold = false, halo = false } = {}) {
    const { pen } = this;
    pen.font = `${bold ? 600 : 400} ${size}px ${getComputedStyle(this.canvas).fontFamily}`;
    Object.assign(pen, { fillStyle: colour, textAlign: align, textBaseline: "middle" });
    Object.assign(pen, { strokeStyle: "#fffd", lineWidth: 3.5, lineJoin: "round" });
    if (halo) pen.strokeText(words, x, y);
    pen.fillText(words, x, y);
    return x + pen.measureText(words).width;
  }

  line(points, colour, width = 1) {
    const { pen } = this;
    Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineJoin: "round" });
    pen.beginPath();
    for (const [x, y] of points) pen.lineTo(x, y);
    pen.stroke();
  }

  disc(x, y, radius, fill, edge = INK) {
    const { pen } = this;
    Object.assign(pen, { fillStyle: fill, strokeStyle: edge, lineWidth: 1 });
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  }

  badge(words, x, y) {
    this.disc(x, y, 10, "#ffffffe6");
    this.text(words, x, y + 0.5, { align: "center", size: 11.5, bold: true });
  }

  scaleBar(perMm, colour) {
    const room = Math.min(this.width / 4, 110) / perMm;
    const power = 10 ** Math.floor(Math.log10(room));
    const mm = power * [5, 2, 1].find((step) => step * power <= room * 1.01);
    const y = this.height - 12;
    this.line([[12, y], [12 + mm * perMm, y]], colour, 2.5);
    this.text(`${figures(mm)} mm`, 12, y - 12, { colour, size: 12 });
  }
}

/** Says what the colours mean: a scale, or a list of names with their colours. */
class Key extends Panel {
  constructor() {
    super("The meaning of the colours", () =>
      Array.isArray(this.content) ? this.drawNames() : this.drawScale());
    this.canvas.className = "key";
    this.content = [];
  }

  show(content) {
    this.content = content;
    this.redraw();
  }

  drawScale() {
    const { label, low, high, palette, ends, ticks } = this.content;
    const width = Math.min(360, this.width * 0.45);
    const left = (this.width - width) / 2;
    const ramp = this.pen.createLinearGradient(left, 0, left + width, 0);
    palette.forEach((colour, n) => ramp.addColorStop(n / (palette.length - 1), colour));
    this.pen.fillStyle = ramp;
    this.pen.fillRect(left, 25, width, 11);
    this.pen.strokeStyle = "#0002";
    this.pen.strokeRect(left, 25, width, 11);
    this.text(label, this.width / 2, 13, { align: "center" });
    for (const tick of ticks) {
      const x = left + (width * (tick - low)) / (high - low);
      this.text(figures(tick, 3, low < 0), x, 48, { align: "center", size: 12 });
    }
    this.text(ends[0], left - 12, 31, { align: "right", colour: FAINT });
    this.text(ends[1], left + width + 12, 31, { colour: FAINT });
  }

  drawNames() {
    const widths = this.content.map(({ name }) => 44 + 6.6 * name.length);
    let x = (this.width - widths.reduce((sum, width) => sum + width, -24)) / 2;
    this.content.forEach(({ name, colour }, n) => {
      this.disc(x + 6, 31, 6, colour, colour);
      this.text(name, x + 18, 31);
      x += widths[n];
    });
  }
}
