// Asking the server. Every address is relative, and so carries the token.
"use strict";

async function answerOf(request) {
  const response = await request.catch(() => {
    throw new Error("morphoflux serve does not answer. Is it still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const ask = (name, question = {}) =>
  answerOf(fetch(`api/${name}`, { method: "POST", body: JSON.stringify(question) }));

const escapePath = (path) => path.split("/").map(encodeURIComponent).join("/");
const joinPath = (...parts) => parts.filter((part) => part && part !== ".").join("/");

const sendFile = (path, file) =>
  answerOf(fetch(`upload/${escapePath(path)}`, { method: "PUT", body: file }));

/** Run `work` one call at a time; calls that come meanwhile become one more. */
function latest(work, problem) {
  let [isBusy, isStale] = [false, false];
  return async function call() {
    isStale = isBusy;
    if (isBusy) return;
    isBusy = true;
    await attempt(work, problem);
    isBusy = false;
    if (isStale) await call();
  };
}

/** Do `work`, and put what went wrong into the element `problem`. */
async function attempt(work, problem) {
  try {
    await work();
    problem.textContent = "";
  } catch (error) {
    problem.textContent = error.message;
  }
}

function go(page, name = "") {
  location.hash = `${page}/${encodeURIComponent(name)}`;
}

const pill = (word) => h("span", { className: `pill ${word}` }, word);
