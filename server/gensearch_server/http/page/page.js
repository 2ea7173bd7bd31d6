// The page's program: what each control does. It starts at the bottom of this file.
import { badPicture, call, hasToken, pictureOf, setToken } from "./api.js";
import { chosenSettings, explainSettings, offerExamples, offerSettings } from "./choices.js";
import { element, setText } from "./dom.js";
import { Player } from "./player.js";
import { savePicture, saveResult } from "./saving.js";
import { Search } from "./search.js";
import { explainError } from "./wording.js";

const player = new Player();
let latestSearch = null; // the last one that was started, which a change of settings repeats
let lastSolved = null; // it comes back if a later search fails
let upload = new AbortController(); // of the file that the server is reading

// Searching

async function solve(stimulus, settings, drawing) {
  hideProblem();
  latestSearch?.stop();
  const search = new Search(stimulus, settings, drawing);
  latestSearch = search;
  player.play(search);
  try {
    await search.run(() => player.refresh());
    if (search.solution) lastSolved = search;
  } catch (error) {
    if (lastSolved) player.showEnd(lastSolved);
    showProblem(error, stimulus.name, () => solveInView(stimulus, drawing));
  }
}

/** Solve with the menus' settings. On a small screen the result lies below them, so it is scrolled to. */
function solveInView(stimulus, drawing) {
  solve(stimulus, chosenSettings(), drawing);
  if (element("search").getBoundingClientRect().bottom > innerHeight) element("result").scrollIntoView();
}

function pickExample(example) {
  cancelUpload();
  solveInView(example);
}

function changeSettings() {
  explainSettings();
  if (latestSearch) solve(latestSearch.stimulus, chosenSettings(), latestSearch.drawing);
}

// Files

async function openPicture(file) {
  const stimulus = await readOnServer(file, openPicture, async (picture, signal) => {
    const { dots } = await call("v1/read", { stimulus: { name: file.name, picture } }, signal);
    return { name: file.name, picture, dots };
  });
  if (stimulus) solveInView(stimulus);
}

/** The search is repeated, with the same outcome, so that the server gives every generation's overlap. */
async function compareWithDrawing(file) {
  const { stimulus, settings } = player.search;
  const drawing = await readOnServer(file, compareWithDrawing, async (picture, signal) => {
    const request = { stimulus: { picture: stimulus.picture }, a: { picture }, b: { covered: {} } };
    const { covered_a: dots } = await call("v1/compare", request, signal);
    if (dots.length === 0) throw badPicture("has no line through any of the dots, so there is nothing to compare");
    return { name: file.name, dots };
  });
  if (drawing) solve(stimulus, settings, drawing);
}

/**
 * Have the server read a file. Any search goes on meanwhile, so a bad file costs nothing.
 * @param {File} file
 * @param {Function} retry Is called with the file if the user tries again after a failure.
 * @param {Function} read Makes the call, given the file in base64 and an AbortSignal.
 * @returns What `read` gave, or null if it failed or the user has chosen something else since.
 */
async function readOnServer(file, retry, read) {
  hideProblem();
  cancelUpload();
  const signal = upload.signal;
  setText("reading", `Reading ${file.name}…`);
  try {
    const result = await read(await pictureOf(file), signal);
    return signal.aborted ? null : result;
  } catch (error) {
    if (!signal.aborted) showProblem(error, file.name, () => retry(file));
    return null;
  } finally {
    if (!signal.aborted) setText("reading", "");
  }
}

function cancelUpload() {
  upload.abort();
  upload = new AbortController();
  setText("reading", "");
}

function onFileChosen(input, action) {
  input.onchange = () => {
    const file = input.files[0];
    input.value = ""; // or the same file could not be chosen twice
    if (file) action(file);
  };
}

function dropFiles(event) {
  event.preventDefault();
  document.body.classList.remove("dropping");
  const files = event.dataTransfer.files;
  if (files.length === 1) openPicture(files[0]);
  else showProblem(new Error("drop one picture file at a time"));
}

// Problems

/** Say what went wrong, with which file if any. A button calls `retry`, unless the request itself was at fault. */
function showProblem(error, fileName, retry) {
  if (error.code === "UNAUTHENTICATED") {
    element("unlock").hidden = false;
    if (!hasToken()) return; // the form says all that is needed
  }
  const mayPass = !["INVALID_ARGUMENT", "UNAUTHENTICATED"].includes(error.code);
  element("retry").hidden = !(retry && mayPass);
  element("retry").onclick = retry;
  element("problem").hidden = false;
  setText("error", explainError(error, fileName));
  element("problem").scrollIntoView({ block: "nearest" });
}

function hideProblem() {
  element("problem").hidden = true;
  setText("error", "");
}

// Starting

async function start() {
  hideProblem();
  try {
    await offerExamples(pickExample);
    await offerSettings();
    element("unlock").hidden = true;
  } catch (error) {
    showProblem(error, null, start);
  }
}

onFileChosen(element("file"), openPicture);
onFileChosen(element("drawing"), compareWithDrawing);
element("model").onchange = changeSettings;
element("preset").onchange = changeSettings;
element("step").oninput = () => player.pauseAt(element("step").valueAsNumber);
element("back").onclick = () => player.pauseAt(player.position - 1);
element("forward").onclick = () => player.pauseAt(player.position + 1);
element("stop").onclick = () => latestSearch.stop();
element("save-json").onclick = () => saveResult(player.search);
element("save-png").onclick = () => savePicture(player.search, element("sky"));
element("unlock").onsubmit = (event) => {
  event.preventDefault();
  setToken(element("token").value.trim());
  start();
};
window.ondragover = (event) => {
  event.preventDefault(); // or the browser would not allow the drop
  document.body.classList.add("dropping");
};
window.ondragleave = () => document.body.classList.remove("dropping");
window.ondrop = dropFiles;
start();
