// Elements and controls. Words are only ever added as text, never as markup.
"use strict";

/** An element such as "p.note", with optional properties and then its children. */
function h(name, ...content) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (content[0]?.constructor === Object) Object.assign(element, content.shift());
  element.append(...content.flat(2).filter((child) => child || child === 0));
  return element;
}

const button = (words, onclick) => h("button", { type: "button", onclick }, words);

/** Buttons of which one is down. `element.choose(index)` presses one. */
function tabs(names, onChoose, first = 0) {
  const buttons = names.map((name, index) => button(name, () => element.choose(index)));
  const element = h("div.tabs", buttons);
  const press = (index) => {
    element.index = index;
    buttons.forEach((each, n) => each.setAttribute("aria-pressed", n === index));
  };
  element.choose = (index) => {
    press(index);
    onChoose(index);
  };
  press(first);
  return element;
}

/** A labelled slider; `words` says what a value means. */
function slider(name, range, words, onMove) {
  const output = h("output", words(range.value));
  const input = h("input", { type: "range", ariaLabel: name, ...range });
  input.value = range.value;
  input.oninput = () => {
    output.textContent = words(input.valueAsNumber);
    onMove(input.valueAsNumber);
  };
  return Object.assign(h("label", name, input, output), { input });
}

function tick(name, checked, onChange) {
  const input = h("input", { type: "checkbox", checked });
  input.onchange = () => onChange(input.checked);
  return Object.assign(h("label", input, name), { input });
}

/** Call `onChoose` with the id of a clicked row or mark, or null on a second click. */
function chooseRows(selector, viewer, onChoose, within = document) {
  const rows = [...within.querySelectorAll(selector)];
  for (const row of rows) {
    row.tabIndex = 0;
    row.onclick = () => {
      const id = row.classList.contains("chosen") ? null : row.dataset.id;
      rows.forEach((each) => each.classList.toggle("chosen", each.dataset.id === id));
      onChoose(id);
      viewer.scrollIntoView({ block: "nearest", behavior: "smooth" });
    };
    row.onkeydown = (event) => event.key === "Enter" && row.onclick();
  }
}

/** A button that saves the canvases in `stage` as one picture. */
function saveButton(stage, name) {
  const save = button("Save PNG", () => {
    const box = stage.getBoundingClientRect();
    const ratio = Panel.ratio();
    const whole = h("canvas", { width: ratio * box.width, height: ratio * box.height });
    const pen = whole.getContext("2d");
    pen.fillStyle = "#fff";
    pen.fillRect(0, 0, whole.width, whole.height);
    for (const canvas of stage.querySelectorAll("canvas:not([hidden])")) {
      const { left, top } = canvas.getBoundingClientRect();
      pen.drawImage(canvas, ratio * (left - box.left), ratio * (top - box.top));
    }
    h("a", { href: whole.toDataURL(), download: `${name}.png` }).click();
  });
  save.classList.add("last");
  return save;
}
