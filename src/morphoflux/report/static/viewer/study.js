// A study of asymmetry: the group's maps, and the search among its cases.
"use strict";

async function showStudy(element, { maps, gallery, later: cases }) {
  if (gallery) {
    const byId = new Map(cases.map((each) => [each.id, each]));
    const find = (id, by) => unpack([
      byId.get(id),
      ...byId.get(id).matches[by].map(([other, distance]) => ({ ...byId.get(other), distance })),
    ]);
    const place = document.getElementById("query");
    const query = new QueryView(place, await MeshPainter.shared(), gallery, find);
    chooseRows("svg [data-id]", place, (id) => query.ask(id));
    await query.update();
  }
  await showHeatMaps(element, maps);
}
