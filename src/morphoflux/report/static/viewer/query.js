// A case beside the cases most like it, all on the template and turning together.
"use strict";

class QueryView {
  /** `find(id, by)` gives that case and then its matches, each with its maps. */
  constructor(element, painter, scene, find, more = []) {
    Object.assign(this, { painter, find });
    const backs = [false, false, false, false];
    this.rows = [new SurfaceView(painter, scene, backs), new SurfaceView(painter, scene, backs)];
    const [upper, lower] = this.rows;
    const redraws = this.rows.map((row) => row.redraw.bind(row));
    lower.camera = upper.camera;
    upper.redraw = lower.redraw = () => redraws.forEach((redraw) => redraw());
    this.meshes = this.rows.map(() => backs.map(() => painter.mesh(scene)));
    this.select = h("select", { ariaLabel: "Query", onchange: () => this.update() },
      scene.ids.map((id) => h("option", { value: id }, id)));
    this.by = tabs(["By magnitude", "By direction"], () => this.update());
    const flip = button("Other face", () => {
      for (const slot of [...upper.slots, ...lower.slots]) slot.back = !slot.back;
      upper.redraw();
    });
    this.list = h("p.note");
    const stage = h("div.small", upper.element, lower.element);
    element.replaceChildren(
      h("div.bar", h("label", "Query", this.select), this.by, more, saveButton(stage, "query"), flip),
      stage, this.list);
  }

  get kind() {
    return ["magnitude", "direction"][this.by.index];
  }

  ask(id) {
    if (![...this.select.options].some((option) => option.value === id)) return;
    this.select.value = id;
    this.update();
  }

  async update() {
    const asked = (this.asked = {});
    const { kind } = this;
    const cases = await this.find(this.select.value, kind);
    if (asked !== this.asked || !cases) return;
    [kind, "signed"].forEach((name, row) => {
      const view = this.rows[row];
      const scale = cases[0].scales[name];
      const colour = colourOn(scale);
      view.slots.forEach((slot, n) => {
        const [mesh, found] = [this.meshes[row][n], cases[n]];
        if (found) this.painter.colour(mesh, (vertex) => colour(found.maps[name][vertex]));
        slot.meshes = found ? [mesh] : [];
        slot.title = row ? (n ? "" : view.scene.title) : found?.id ?? "";
        slot.subtitle = row || !found ? "" : n ? `distance ${figures(found.distance, 2)}` : "query";
      });
      view.key.show(scale);
    });
    this.rows[0].redraw();
    const matches = cases.slice(1).map(({ id, distance }) => `${id} (${figures(distance, 2)})`);
    this.list.textContent = `Nearest to ${cases[0].id} by ${kind}: ${matches.join(", ")}. ${SURFACE_HELP}`;
  }
}
