// A registration: each scan, their overlay, and a flicker between them.
"use strict";

async function showRegistration(element, { scans }) {
  const view = await SliceView.of(scans);
  view.key.show([
    { name: "Brighter in the fixed scan", colour: "#ff8000" },
    { name: "Alike", colour: "#808080" },
    { name: "Brighter in the moving scan", colour: "#007fff" },
  ]);
  element.append(
    h("div.bar", view.controls(["Overlay"], 2), saveButton(view.element, "registration")),
    view.element,
    h("p.note", `In a good fit, edges stand still in the flicker. ${SLICE_HELP}`),
  );
}
