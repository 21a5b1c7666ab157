// The page that starts an analysis, and the page that follows it.
"use strict";

function labelOf({ name }) {
  const words = name.replaceAll("_", " ").replace("followup", "follow-up");
  return words[0].toUpperCase() + words.slice(1);
}

function plainBox(entry, onChange) {
  const input = {
    text: () => h("input", { type: "text", placeholder: entry.default ?? "" }),
    switch: () => h("input", { type: "checkbox" }),
    choice: () => h("select", [entry.default ?? "", ...entry.choices.filter((c) => c !== entry.default)]
      .map((choice) => h("option", choice))),
  }[entry.kind]();
  Object.assign(input, { id: `entry-${entry.name}`, onchange: () => onChange() });
  const element = h("div.entry", h("label", { htmlFor: input.id }, labelOf(entry)),
    h("p.note", entry.help), h("div.row", input));
  return { element, input, value: () => (entry.kind === "switch" ? input.checked : input.value) };
}

/** Boxes for any number of files: a new one appears when the last is filled. */
function fileList(entry, stated, onChange) {
  const [boxes, element] = [[], h("div.entry.list")];
  const grow = () => {
    if (boxes.at(-1)?.value() === "") return;
    boxes.push(fileBox(entry, stated, (needs) => {
      grow();
      onChange(needs);
    }));
    element.append(boxes.at(-1).element);
  };
  grow();
  return { element, examine: () => boxes.forEach((box) => box.examine()), value: () => boxes.map((box) => box.value()) };
}

function formOf(key, { about, entries }, filled = {}) {
  const [command, problem] = [h("code.command"), h("p.problem")];
  const output = h("input", { type: "text", id: "output", oninput: () => preview() });
  const values = () => Object.fromEntries(entries.map(({ name }) => [name, boxes[name].value()]));
  const question = () => ({ form: key, values: values(), output: output.value });
  const preview = latest(async () => {
    const answer = await ask("command", question());
    command.textContent = answer.command;
    output.placeholder = answer.output;
  }, problem);
  const boxes = {};
  const stated = () => ({ form: key, values: values() });
  const onFile = (needs = []) => {
    // What a file leaves unsaid is asked for at once.
    for (const name of needs) if (boxes[name]) first.append(boxes[name].element);
    preview();
  };
  const onOption = () => {
    for (const box of Object.values(boxes)) box.examine?.();
    preview();
  };
  for (const entry of entries) {
    const make = { file: fileBox, files: fileList }[entry.kind];
    boxes[entry.name] = make ? make(entry, stated, onFile) : plainBox(entry, onOption);
  }
  for (const [name, value] of Object.entries(filled)) boxes[name].input.value = value;
  const group = (isFirst) => h("div.entries",
    entries.filter((entry) => entry.first === isFirst).map(({ name }) => boxes[name].element));
  const first = group(true);
  const run = h("button.action", { type: "button" }, "Run");
  run.onclick = async () => {
    run.disabled = true;
    await attempt(async () => go("job", (await ask("start", question())).id), problem);
    run.disabled = false;
  };
  onOption();
  return h("div", h("p.note", about), first,
    h("details", h("summary", "More options"), group(false)),
    h("div.run", run, h("label", { htmlFor: "output" }, "Save in"), output), problem,
    h("p.note", "The same in a terminal, from the served folder:"), command);
}

// A form keeps what was typed into it, for a second try or a second specimen.
const keptForms = {};
let [lastForm, toFill] = [null, null];

function startWith(key, values) {
  [lastForm, toFill] = [key, values];
  delete keptForms[key];
  go("new");
}

function newPage(forms) {
  const [keys, place] = [Object.keys(forms), h("div")];
  const chooser = tabs(keys.map((key) => forms[key].title), (index) => {
    lastForm = keys[index];
    place.replaceChildren((keptForms[lastForm] ??= formOf(lastForm, forms[lastForm], toFill ?? {})));
    toFill = null;
  });
  chooser.choose(Math.max(keys.indexOf(lastForm), 0));
  return h("div.page", h("h1", "New analysis"), chooser, place);
}

/** `update(state)` is called whenever the server has been asked for its jobs. */
function jobPage(id) {
  const [title, stages, message] = [h("h1"), h("div.stages"), h("p")];
  const [status, command, problem] = [h("p.row"), h("code.command"), h("p.problem")];
  const cancel = button("Cancel", () => attempt(() => ask("cancel", { id }), problem));
  const back = button("Back to the form", () => go("new"));
  const hint = h("span.note", "You may close this tab; the job goes on.");
  const page = h("div.page", title, status, stages, message, problem, h("p.row", cancel, back, hint),
    h("p.note", "The same in a terminal, from the served folder:"), command);
  page.update = (jobs) => {
    const job = jobs.find((each) => each.id === id);
    if (!job) return;
    if (job.state === "done") location.replace(`#result/${encodeURIComponent(job.output)}`);
    const isOpen = ["waiting", "running"].includes(job.state);
    title.textContent = `${job.title}: ${job.output}`;
    status.replaceChildren(pill(job.state), job.seconds ? `${Math.round(job.seconds)} s` : "");
    stages.replaceChildren(...job.stages.flatMap(([name, done]) =>
      [h("span", name), h("progress", { value: done, ariaLabel: name })]));
    message.className = job.state === "failed" ? "problem" : "note";
    message.textContent = job.message;
    if (command.textContent !== job.command) command.textContent = job.command;
    [cancel.hidden, hint.hidden, back.hidden] = [!isOpen, !isOpen, isOpen];
  };
  return page;
}
