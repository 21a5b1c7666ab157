// Choosing a file: from the served folder, or from the user's own computer.
"use strict";

function sizeInWords(bytes) {
  const power = clamp(Math.floor(Math.log10(bytes || 1) / 3), 0, 3);
  return `${figures(bytes / 1000 ** power, 2)} ${["B", "kB", "MB", "GB"][power]}`;
}

let lastFolder = [];

/** Let the user pick a file or a folder on the server; `onPick` gets its path. */
function browse(onPick) {
  const [title, list, problem] = [h("h2"), h("div.listing"), h("p.problem")];
  const pick = (path) => {
    dialog.close();
    onPick(path || ".");
  };
  const dialog = h("dialog", { onclose: () => dialog.remove() }, title, list, problem,
    h("div.row", button("Cancel", () => dialog.close()),
      button("Use this folder", () => pick(joinPath(...lastFolder))),
      h("span.note", "for slices, DICOM, BIDS or a result")));
  const show = (parts) => attempt(async () => {
    const { entries, more } = await ask("listing", { path: joinPath(...parts) });
    lastFolder = parts;
    title.textContent = joinPath(...parts) || "The served folder";
    list.replaceChildren(
      parts.length ? button("↑ Up", () => show(parts.slice(0, -1))) : "",
      ...entries.map(({ name, bytes }) => bytes === null
        ? button(h("b", `${name}/`), () => show([...parts, name]))
        : button([name, h("span.note", sizeInWords(bytes))], () => pick(joinPath(...parts, name)))),
      more ? h("p.note", `${more} more are not listed; type the name to use one.`) : "");
  }, problem);
  document.body.append(dialog);
  dialog.showModal();
  show(lastFolder);
}

/** The files of a drop, with those inside its folders, as [path, file]. */
async function droppedFiles({ items, files }) {
  async function walk(entry) {
    if (entry.isFile) {
      return [[entry.fullPath.slice(1), await new Promise((got, fail) => entry.file(got, fail))]];
    }
    const [reader, found] = [entry.createReader(), []];
    for (;;) {
      const some = await new Promise((got, fail) => reader.readEntries(got, fail));
      if (!some.length) return found;
      for (const inner of some) found.push(...(await walk(inner)));
    }
  }
  const entries = [...items].map((item) => item.webkitGetAsEntry());
  if (!entries.every(Boolean)) return [...files].map((file) => [file.name, file]);
  return (await Promise.all(entries.map(walk))).flat();
}

/** Send files that belong together into one new folder; return the path that stands for them. */
async function upload(all, onProgress) {
  const files = all.filter(([path]) => !/(^|\/)\./.test(path));
  if (!files.length) throw new Error("There is no file in that.");
  const batch = new Date().toLocaleString("sv").replace(" ", "_").replaceAll(":", "")
    + `_${crypto.randomUUID().slice(0, 4)}`;
  for (const [index, [path, file]] of files.entries()) {
    onProgress(`Sending ${path} (${sizeInWords(file.size)}), ${index + 1} of ${files.length} …`);
    await sendFile(joinPath(batch, path), file);
  }
  const paths = files.map(([path]) => path);
  const tops = [...new Set(paths.map((path) => path.split("/")[0]))];
  const leads = tops.filter((name) => /\.(nhdr|mhd|hdr|csv|tsv|xlsx)$/i.test(name));
  const lead = [tops, leads].find((names) => names.length === 1)?.[0];
  return joinPath("uploads", batch, lead);
}

/** A box for one path, which takes drops and shows what was read from the file. */
function fileBox(entry, stated, onChange) {
  const input = h("input", { type: "text", placeholder: "Drop a file here", ariaLabel: labelOf(entry) });
  const [read, problem] = [h("div"), h("p.problem")];
  const examine = latest(async () => {
    read.replaceChildren();
    if (!input.value) return;
    const { lines, doubts = [], needs } =
      await ask("info", { path: input.value, entry: entry.name, ...stated() });
    read.replaceChildren(
      h("dl.read", lines.map(([name, words]) => [h("dt", name), h("dd", words)])),
      ...doubts.map((doubt) => h("p.check", doubt)));
    onChange(needs);
  }, problem);
  const set = (path) => {
    input.value = path;
    onChange();
    examine();
  };
  input.onchange = () => set(input.value);
  const send = (files) => attempt(async () => {
    set(await upload(await files, (words) => read.replaceChildren(h("p.note", words))));
  }, problem);
  const local = h("input", { type: "file", multiple: true, hidden: true });
  local.onchange = () => send([...local.files].map((file) => [file.name, file]));
  const element = h("div.entry.drop", h("label", labelOf(entry)), h("p.note", entry.help),
    h("div.row", input, button("Browse", () => browse(set)), button("Upload", () => local.click()), local),
    read, problem);
  element.ondragover = () => element.classList.add("over");
  element.ondragleave = () => element.classList.remove("over");
  element.ondrop = (event) => {
    element.ondragleave();
    send(droppedFiles(event.dataTransfer));
  };
  return { element, input, examine, value: () => input.value };
}

// A file that misses its box must not replace the app.
window.ondragover = window.ondrop = (event) => event.preventDefault();
