// A result: its report, the tools that question it, and its files.
"use strict";

async function resultPage(path) {
  const result = await ask("result", { path });
  const address = (name) => `files/${escapePath(joinPath(path, name))}`;
  const views = {};
  if (result.files.includes("report.html")) {
    views.Report = () => h("iframe", { src: address("report.html"), title: "Report" });
  }
  if (result.kind === "asymmetry") views.Explore = () => exploreAsymmetry(path);
  if (result.kind === "study" && result.analysis === "asymmetry") views.Explore = () => exploreStudy(path);
  views.Files = () => h("div.page", h("p.answer", result.headline), h("table",
    ["result.json", ...result.files].map((name) =>
      h("tr", h("td", h("a", { href: address(name), download: name }, name))))),
    result.command && [h("p.note", "Made by this command, from the served folder:"),
      h("code.command", result.command)]);

  const [names, made, place] = [Object.keys(views), [], h("div")];
  const chooser = tabs(names, (index) => {
    made[index] ??= place.appendChild(views[names[index]]());
    made.forEach((view, n) => (view.hidden = n !== index));
  });
  chooser.choose(0);
  const test = result.kind === "study" && button("Test groups", () => startWith("stats", { study: path }));
  return h("div.result", h("div.bar", chooser, h("b", path), pill(result.verdict), test), place);
}
