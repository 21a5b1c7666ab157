// Maps over a scan, with a tab for each, a slider through the scales, and regions.
"use strict";

async function showMaps(element, { scans, layers, inside, regions, places }) {
  const view = await SliceView.of(scans, Object.values(places)[0]);
  const note = h("p.note");
  const chooser = tabs([...layers.map((layer) => layer.name), "None"], update);
  const bands = layers.find((layer) => layer.steps.length > 1)?.steps ?? [{}];
  const range = { min: 0, max: bands.length - 1, value: Math.max(bands.findIndex((band) => band.first), 0) };
  const band = slider("Radius", range, (n) => `${figures(bands[n].radius, 2)} mm`, update);
  const outlines = tick("Outlines", true, update);
  let step;

  function update() {
    const layer = layers[chooser.index];
    band.hidden = !(layer?.steps.length > 1);
    step = layer?.steps[band.hidden ? 0 : band.input.valueAsNumber];
    view.key.show(step?.scale ?? step?.arrows ?? []);
    note.textContent = `${layer?.note ?? ""} ${SLICE_HELP}`;
    view.redraw();
  }

  view.decorate = (panel, seen) => {
    if (step?.volume) paintMap(panel, seen, step, inside);
    if (step?.arrows) paintArrows(panel, seen, step);
    if (outlines.input.checked) paintRegions(panel, seen, regions);
  };
  view.describe = (point) => step?.volume && valueAt(inside, point) > 0.5
    ? `Here: ${figures(valueAt(step.volume, point), 2, step.scale.low < 0)} ${step.unit}`
    : "";
  outlines.hidden = !Object.keys(places).length;
  view.element.append(h("div.bar.corner", band));
  element.append(
    h("div.bar", chooser, outlines, scans.length > 1 && view.controls(), saveButton(view.element, "slices")),
    view.element,
    note,
  );
  chooseRows(".places [data-id]", element, (id) => id && view.moveTo(places[id]));
  update();
}
