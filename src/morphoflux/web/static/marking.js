// Placing landmarks and exclusions by clicking a surface.
"use strict";

const EXCLUDED = "#3a434d";

class Marking {
  /** `onChange` is called after every change to the points or their radius. */
  constructor(view, { landmarks, exclude, radius, length }, onChange) {
    Object.assign(this, { view, onChange, changed: new Set() });
    this.points = {
      landmarks: landmarks.map(({ name, position_mm: point }) => ({ name, point })),
      exclude: exclude.map((point) => ({ name: "", point })),
    };
    const help = [
      "Choose Exclude or Landmark, and then click the surface.",
      "Click what is to be left out, such as a worn tooth. Click a dot to take it away.",
      "Click where the local score is to be measured. Click a dot to take it away.",
    ];
    const note = h("span.note", help[0]);
    this.tool = tabs(["Turn", "Exclude", "Landmark"], (index) => {
      view.element.classList.toggle("marking", index > 0);
      note.textContent = help[index];
    });
    const value = radius ?? Number((length / 10).toPrecision(2));
    const step = 10 ** Math.floor(Math.log10(length / 100));
    const range = { min: step, max: Math.max(length / 3, value), step, value };
    this.radius = slider("Radius", range, (mm) => `${figures(mm)} mm`, () => {
      if (this.points.exclude.length) this.change("exclude");
    });
    const clear = button("Clear", () => {
      this.points = { landmarks: [], exclude: [] };
      this.change("landmarks", "exclude");
    });
    this.controls = [this.tool, this.radius, clear, note];
    view.onPick = (point) => this.place(point, length / 50);
  }

  place(point, reach) {
    const role = [null, "exclude", "landmarks"][this.tool.index];
    if (!role) return;
    const old = this.points[role];
    const kept = old.filter((mark) => Math.hypot(...minus(mark.point, point)) > reach);
    let number = 1;
    while (old.some((mark) => mark.name === `L${number}`)) number++;
    if (kept.length === old.length) kept.push({ name: role === "exclude" ? "" : `L${number}`, point });
    this.points[role] = kept;
    this.change(role);
  }

  change(...roles) {
    for (const role of roles) this.changed.add(role);
    this.onChange();
  }

  covers(place) {
    const radius = this.radius.input.valueAsNumber;
    return this.points.exclude.some(({ point }) => Math.hypot(...minus(point, place)) < radius);
  }

  /** The dots to draw. */
  get pins() {
    return [
      ...this.points.exclude.map((mark) => ({ ...mark, colour: EXCLUDED })),
      ...this.points.landmarks.map((mark) => ({ ...mark, colour: LANDMARK })),
    ];
  }

  /** What to tell the server: only what the user has touched. */
  get question() {
    const touched = [...this.changed].map((role) => [role, this.points[role]]);
    return { ...Object.fromEntries(touched), radius: this.radius.input.valueAsNumber };
  }
}
