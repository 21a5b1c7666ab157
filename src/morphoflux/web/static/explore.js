// The Explore tab: new scores and searches, with no new registration.
"use strict";

/** A tab that `build(problem)` fills once its data has come. */
function exploring(build) {
  const problem = h("p.problem");
  const page = h("div.explore", h("p.note", "Loading …"), problem);
  attempt(async () => page.replaceChildren(problem, ...(await build(problem))), problem);
  return page;
}

function scoreTiles(now, saved) {
  return [
    ["Mean distance", "mean_mm", 1, "mm"],
    ["Worst 1 % of the surface", "u_max_mm", 1, "mm"],
    ["Surface above the threshold", "asymmetric_share", 100, "%"],
    ["Local score", "local", 1, "mm"],
  ].map(([name, key, factor, unit]) => {
    const [value, was] = [now, saved].map((each) => figures(each[key] === null ? null : factor * each[key]));
    return h("div.fact", { id: key }, h("span", name),
      h("b", value, h("small", ` ${unit}`), saved[key] !== null && value !== was && h("em", `was ${was}`)));
  });
}

const exploreAsymmetry = (path) => exploring(async (problem) => {
  const saved = await unpack(await ask("rescore", { path }));
  const [viewer, facts, answer] = [h("section.card.viewer"), h("div.facts"), h("p")];
  const shown = new AsymmetryView(viewer, await MeshPainter.shared(), saved.scene);
  const show = (found) => {
    facts.replaceChildren(...scoreTiles(found, saved));
    answer.textContent = found.headline;
    shown.setScene(found.scene);
  };
  const rescore = latest(
    async () => show(await unpack(await ask("rescore", { path, ...marking.question }))), problem);
  const keep = h("button.action.last", { type: "button", disabled: true }, "Save as a new result");
  keep.onclick = async () => {
    keep.disabled = true;
    await attempt(async () => go("result", (await ask("keep", { path, ...marking.question })).path), problem);
  };
  const marking = new Marking(shown.view, {
    landmarks: saved.scene.landmarks, exclude: saved.excluded_points_mm ?? [],
    radius: saved.radius, length: saved.length_mm,
  }, () => {
    keep.disabled = false;
    shown.pins = marking.pins;
    shown.update();
    rescore();
  });
  shown.pins = marking.pins;
  show(saved);
  return [facts, h("div.card.tools", h("div.bar", marking.controls, keep)), viewer, answer];
});

const exploreStudy = (path) => exploring(async (problem) => {
  const study = await unpack(await ask("study", { path }));
  const [viewer, search] = [h("section.card.viewer.low"), h("section.card.viewer", { id: "query" })];
  const ranking = h("figure.card", { id: "ranking" });
  const view = await showHeatMaps(viewer, study.maps);
  const scoring = () => ({ path, alpha: alpha.input.valueAsNumber, ...marking.question });
  const rank = latest(async () => {
    const { figure } = await ask("rank", scoring());
    ranking.replaceChildren(new DOMParser().parseFromString(figure, "image/svg+xml").documentElement);
    chooseRows("[data-id]", search, (id) => query.ask(id), ranking);
  }, problem);
  const apply = h("button.action.last", { type: "button", disabled: true }, "Apply to the study");
  apply.onclick = () => attempt(async () => go("job", (await ask("apply", scoring())).id), problem);
  const onChange = () => {
    apply.disabled = false;
    view.marks = marking.pins;
    view.recolour();
    rank();
  };
  const alpha = slider("alpha", { min: 0, max: 1, step: 0.05, value: study.alpha }, String, onChange);
  const marking = new Marking(view, {
    landmarks: study.maps.landmarks, exclude: study.exclude, radius: study.radius, length: study.length_mm,
  }, onChange);
  view.marks = marking.pins;
  view.isLeftOut = (n) => marking.covers(pointOf(study.maps.vertices, n));

  const features = study.features.map((name) => tick(name, false, () => query.update()));
  const [command, refusal] = [h("code.command"), h("p.problem")];
  let lastKind;
  const find = async (id, by) => {
    if (by !== lastKind) {
      study.features.forEach((name, n) => (features[n].input.checked = study.usual[by].includes(name)));
    }
    lastKind = by;
    const chosen = study.features.filter((_, n) => features[n].input.checked);
    let answer;
    await attempt(async () => {
      answer = await unpack(await ask("similar", { path, id, by, features: chosen }));
      command.textContent = answer.command;
    }, refusal);
    return answer?.cases;
  };
  const query = new QueryView(search, await MeshPainter.shared(), study.gallery, find, features);
  await Promise.all([rank(), query.update()]);
  const meaning = "1 ranks by the peak alone, 0 by the extent alone. With new points the bars are a preview.";
  const tools = h("div.card.tools",
    h("div.bar", marking.controls), h("div.bar", alpha, h("span.note", meaning), apply));
  return [tools, viewer, ranking, h("h2", "Similar cases"), refusal, search, command];
});
