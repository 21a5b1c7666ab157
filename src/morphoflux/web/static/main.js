// The frame of the app: the lists at its side, and which page shows.
"use strict";

const main = document.querySelector("main");

function item(page, name, title, word, detail) {
  const href = `#${page}/${encodeURIComponent(name)}`;
  return h("a.item", { href, title: detail, ariaCurrent: String(location.hash === href) },
    h("b", title), pill(word), h("small", detail));
}

/** Fill a list at the side, but leave it alone under the pointer if nothing changed. */
function fill(id, heading, items) {
  const fresh = h("div", { id }, items.length > 0 && h("h2", heading), items);
  const old = document.getElementById(id);
  if (!old.isEqualNode(fresh)) old.replaceWith(fresh);
}

async function listResults() {
  const results = await ask("results");
  fill("results", "Results", results.map(({ path, kind, verdict, time }) => {
    const when = new Date(1000 * time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    return item("result", path, path.replace(/^results\//, ""), verdict, `${kind}, ${when}`);
  }));
}

let finished = 0;

async function listJobs() {
  const jobs = await ask("jobs");
  const unfinished = jobs.filter((job) => job.state !== "done");
  fill("jobs", "Jobs", unfinished.slice(-6).reverse().map((job) =>
    item("job", job.id, job.output.replace(/^results\//, ""), job.state, job.stages.at(-1)?.[0] ?? job.title)));
  main.firstChild?.update?.(jobs);
  if (finished !== jobs.length - unfinished.length) await listResults();
  finished = jobs.length - unfinished.length;
  return unfinished.some((job) => ["waiting", "running"].includes(job.state));
}

async function start() {
  const { folder, forms } = await ask("forms");
  const status = document.getElementById("folder");
  let timer;
  const watch = async () => {
    const isBusy = await listJobs().catch((error) => error);
    status.textContent = isBusy.message ?? `Serving ${folder}`;
    status.className = isBusy.message ? "problem" : "note";
    clearTimeout(timer);
    timer = setTimeout(watch, isBusy === true ? 400 : 3000);
  };
  window.onhashchange = async () => {
    const { hash } = location;
    const [page, name] = hash.slice(1).split("/").map(decodeURIComponent);
    const pages = { job: () => jobPage(Number(name)), result: () => resultPage(name) };
    const shown = await (async () => pages[page]?.() ?? newPage(forms))()
      .catch((error) => h("div.page", h("p.problem", error.message)));
    if (hash === location.hash) main.replaceChildren(shown);
    await watch();
    await attempt(listResults, h("p"));
  };
  await window.onhashchange();
}

start();
