"use strict";
// Plays one stimulus's search beside the participants' drawings. scenes.py packs the data, and stimuli.js has the list.
// Users' text reaches the page only through textContent and title.
const CANVAS = 160;
const STEPS_PER_PIXEL = 4;
const STEPS_PER_SECOND = 100;
const PLAY_SECONDS = 6;
const COLOURS = { model: "#40d0ff", person: "#ff9a4d", erased: "#596072", dot: "#aeb4c2", covered: "#ffc840", truth: "#6be38b" };

const element = (id) => document.getElementById(id);
const packedScenes = document.querySelectorAll("script.scene");
const picker = element("stimulus");
const slider = element("time");
let scene = null;
let animation = null;

// Reading a scene

async function unpack(index) {
  const bytes = Uint8Array.from(atob(packedScenes[index].textContent), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// A stroke is stored as the differences between its points. This gives [x, y, seconds] for each.
function decodeStroke(stroke) {
  const points = [];
  let x = 0;
  let y = 0;
  let seconds = 0;
  for (let i = 0; 2 * i < stroke.xy.length; i++) {
    x += stroke.xy[2 * i] / STEPS_PER_PIXEL;
    y += stroke.xy[2 * i + 1] / STEPS_PER_PIXEL;
    if (stroke.t) seconds += stroke.t[i] / STEPS_PER_SECOND;
    points.push([x, y, seconds]);
  }
  return { points, erasedAt: stroke.erasedAt ?? null };
}

// Drawing

// Paints the strokes as they were at `now` seconds, under the scene's dots.
function paint(canvas, strokes, colour, now = Infinity, covered = []) {
  const pen = canvas.getContext("2d");
  const scale = canvas.width / CANVAS;
  const circle = ([x, y], radius) => {
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
  };
  pen.setTransform(scale, 0, 0, scale, scale / 2, scale / 2);
  pen.clearRect(-1, -1, CANVAS + 2, CANVAS + 2);

  pen.lineCap = "round";
  pen.lineJoin = "round";
  pen.lineWidth = 1.3;
  for (const { points, erasedAt } of strokes) {
    pen.strokeStyle = erasedAt !== null && erasedAt <= now ? COLOURS.erased : colour;
    pen.beginPath();
    // The first point is given twice, so that a stroke of one point shows.
    for (const [x, y, seconds] of [points[0], ...points]) if (seconds <= now) pen.lineTo(x, y);
    pen.stroke();
  }

  const coveredDots = new Set(covered);
  scene.dots.forEach((dot, index) => {
    pen.fillStyle = coveredDots.has(index) ? COLOURS.covered : COLOURS.dot;
    circle(dot, 1.15);
    pen.fill();
  });

  if (!element("show-truth").checked) return;
  pen.strokeStyle = COLOURS.truth;
  pen.lineWidth = 0.6;
  for (const index of scene.trueDots ?? []) {
    circle(scene.dots[index], 2.8);
    pen.stroke();
  }
}

function paintCandidate(canvas, candidate) {
  const strokes = scene.model.outlines[candidate.outline].map(decodeStroke);
  paint(canvas, strokes, COLOURS.model, Infinity, candidate.covered);
}

function textElement(text) {
  return Object.assign(document.createElement("div"), { textContent: text, title: text });
}

// A small canvas, which is its first child, over some lines of text.
function makeCard(lines) {
  const card = document.createElement("div");
  const canvas = Object.assign(document.createElement("canvas"), { width: 2 * CANVAS, height: 2 * CANVAS });
  card.append(canvas, ...lines.map(textElement));
  return card;
}

const percent = (share) => `${Math.round(100 * share)}%`;

// Showing a moment of the scene. A place is an index into the search's generations.

const lastPlace = () => (scene.model?.generations.length ?? 1) - 1;
const shownPlace = () => Math.round((slider.value / slider.max) * lastPlace());

function setPlace(place) {
  slider.value = lastPlace() > 0 ? (place / lastPlace()) * slider.max : slider.max;
}

// Once the vote has settled, the large picture shows the answer's class, even where one other candidate is fitter.
function featuredCandidate(generation) {
  const model = scene.model;
  const fittest = generation.leaders[0];
  const ofAnswer = generation.leaders.find((leader) => leader.isAnswer);
  if (generation.number < model.convergedAt) {
    return { candidate: fittest, words: `fittest candidate: ${fittest.name} (the vote has not settled)` };
  }
  if (!ofAnswer) {
    return { candidate: fittest, words: `fittest candidate: ${fittest.name} (the vote, for ${model.answer}, has no outline of its own)` };
  }
  const outvoted = ofAnswer === fittest ? "" : ` (it outvotes the fittest candidate, ${fittest.name})`;
  return { candidate: ofAnswer, words: `the answer: ${ofAnswer.name}${outvoted}` };
}

function showSearch() {
  if (!scene.model) {
    paint(element("search"), [], COLOURS.model);
    element("generation").textContent = "";
    return;
  }
  const generation = scene.model.generations[shownPlace()];
  const { candidate, words } = featuredCandidate(generation);
  paintCandidate(element("search"), candidate);
  element("generation").textContent = [`Generation ${generation.number}`, words, candidate.pose].filter(Boolean).join(" · ");

  const cards = generation.leaders.map((leader) => {
    const fitness = leader.fitness === null ? "" : `fitness ${leader.fitness.toFixed(1)}`;
    const card = makeCard([leader.name, fitness, `${percent(leader.share)} of the pool`]);
    paintCandidate(card.firstChild, leader);
    return card;
  });
  element("pool").replaceChildren(...cards);
}

function show() {
  if (!scene) return;
  showSearch();
  const progress = slider.value / slider.max;
  for (const person of scene.people) {
    const now = progress < 1 ? progress * person.seconds : Infinity;
    paint(person.card.firstChild, person.strokes, COLOURS.person, now);
  }
}

// Changing the scene

function describePerson(person) {
  const isUnmatched = person.answer === "(other)" && "typed" in person;
  const answer = isUnmatched ? `“${person.typed}”` : (person.answer ?? "not asked");
  const mark = { 1: " ✓", 0: " ✗" }[person.correct] ?? "";
  const said = [answer + mark];
  if ("confidence" in person) said.push(`confidence ${person.confidence}`);
  const drew = [];
  if ("rt" in person) drew.push(`${person.rt.toFixed(1)} s`);
  if ("iou" in person) drew.push(`IOU ${person.iou.toFixed(3)}`);
  return [person.name, said.join(" · "), drew.join(" · ")];
}

function describeScene() {
  const truth = `True class: ${scene.truth ?? "unknown"}.`;
  const model = scene.model;
  if (!model) return truth;
  const details = [];
  if (model.verdict) details.push(model.verdict);
  if (model.confidence !== null) details.push(`confidence ${model.confidence.toFixed(3)}`);
  const answer = details.length ? `${model.answer} (${details.join(", ")})` : model.answer;
  return `${truth} The model answers ${answer}. Its vote settled in generation ${model.convergedAt} (${model.run}).`;
}

function showVote() {
  const cells = (scene.model?.vote ?? []).flatMap(({ name, share }) => {
    const bar = Object.assign(document.createElement("div"), { className: "bar" });
    bar.style.width = `${100 * share}%`;
    return [textElement(name), bar, textElement(percent(share))];
  });
  element("vote").replaceChildren(...cells);
}

function showNotice(text) {
  element("link-notice").textContent = text;
  element("link-notice").hidden = !text;
}

function markInList(name) {
  for (const row of allRows()) row.classList.toggle("shown", row.dataset.name === name);
}

// Shows the scene at `index`, at the generation with this number, or else at its end.
async function choose(index, generationNumber = null) {
  picker.selectedIndex = index;
  const loaded = await unpack(index);
  if (picker.selectedIndex !== index) return; // another was chosen meanwhile
  scene = loaded;
  for (const person of scene.people) {
    person.strokes = person.strokes.map(decodeStroke);
    person.seconds = Math.max(0, ...person.strokes.map((stroke) => stroke.erasedAt ?? stroke.points.at(-1)[2]));
    person.card = makeCard(describePerson(person));
  }

  element("facts").textContent = describeScene();
  element("stage").hidden = false;
  element("hypotheses").hidden = !scene.model;
  element("final-vote").hidden = !scene.model;
  element("participants").hidden = !scene.people.length;
  element("people").replaceChildren(...scene.people.map((person) => person.card));
  showVote();
  markInList(picker.value);

  const place = (scene.model?.generations ?? []).findIndex((each) => String(each.number) === generationNumber);
  const isMissing = generationNumber !== null && place < 0;
  showNotice(isMissing ? `This search has no generation ${generationNumber}, so its end is shown.` : "");
  setPlace(place < 0 ? lastPlace() : place);
  show();
  element("viewer").dataset.shown = index;
}

function chooseNothing(unknownName) {
  scene = null;
  picker.selectedIndex = -1;
  element("facts").textContent = "";
  element("stage").hidden = true;
  markInList(null);
  showNotice(`This page has no stimulus called “${unknownName}” to show. Choose one from the list.`);
  element("viewer").dataset.shown = "none";
}

// Playing

function pause() {
  cancelAnimationFrame(animation);
  animation = null;
  element("play").textContent = "Play";
}

function play() {
  if (!scene) return;
  const startProgress = (slider.value / slider.max) % 1; // from the end, it starts again
  const startedAt = performance.now();
  const frame = () => {
    const progress = Math.min(1, startProgress + (performance.now() - startedAt) / 1000 / PLAY_SECONDS);
    slider.value = progress * slider.max;
    show();
    if (progress < 1) animation = requestAnimationFrame(frame);
    else stopHere();
  };
  element("play").textContent = "Pause";
  element("viewer").scrollIntoView();
  frame();
}

// Navigating. The address is the one record of what is shown, so that links, Back and a reload all work.

const address = (fields) => `#${new URLSearchParams(fields)}`;

async function followAddress() {
  pause();
  const fields = new URLSearchParams(location.hash.slice(1));
  const name = fields.get("stimulus");
  if (name === null) {
    // A link to another section of the page leaves the chosen stimulus as it is.
    await choose(location.hash && scene ? picker.selectedIndex : 0);
    return;
  }
  const index = [...picker.options].findIndex((option) => option.value === name);
  if (index >= 0) await choose(index, fields.get("generation"));
  else chooseNothing(name);
  element("viewer").scrollIntoView();
}

// Stops playing, and writes the shown moment into the address.
function stopHere() {
  pause();
  if (!scene) return;
  show();
  showNotice("");
  const fields = { stimulus: picker.value };
  if (shownPlace() < lastPlace()) fields.generation = scene.model.generations[shownPlace()].number;
  history.replaceState(null, "", address(fields));
}

// Moves 1 or -1 through the list as it is sorted and filtered, and round its ends.
function stepStimulus(by) {
  const listed = listedRows().filter((row) => row.querySelector("a")).map((row) => row.dataset.name);
  const names = listed.length ? listed : [...picker.options].map((option) => option.value);
  const place = names.indexOf(picker.value);
  const firstOrLast = by > 0 ? 0 : -1;
  picker.value = names.at(place < 0 ? firstOrLast : (place + by) % names.length);
  location.hash = address({ stimulus: picker.value });
}

function stepGeneration(by) {
  setPlace(Math.max(0, Math.min(lastPlace(), shownPlace() + by)));
  stopHere();
}

const KEYS = {
  ArrowLeft: () => stepStimulus(-1),
  ArrowRight: () => stepStimulus(1),
  ",": () => stepGeneration(-1),
  ".": () => stepGeneration(1),
  " ": () => element("play").click(),
  t: () => element("show-truth").click(),
};

// Elsewhere on the page, the keys keep their usual meaning.
function isViewerInSight() {
  const { top, bottom } = element("viewer").getBoundingClientRect();
  const isWhollyShown = top >= 0 && bottom <= innerHeight;
  return isWhollyShown || (top < innerHeight / 2 && bottom > innerHeight / 3);
}

function onKey(event) {
  const action = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  const controlsThatUseIt = event.key === " " ? "button, input, select, summary" : "#find, select, [name=flag]";
  const hasModifier = event.altKey || event.ctrlKey || event.metaKey;
  if (!action || !scene || hasModifier || event.target.matches(controlsThatUseIt) || !isViewerInSight()) return;
  event.preventDefault();
  if (event.target === slider && event.key.startsWith("Arrow")) stepGeneration(event.key === "ArrowLeft" ? -1 : 1);
  else action();
}

element("play").onclick = () => (animation === null ? play() : stopHere());
element("previous").onclick = () => stepStimulus(-1);
element("next").onclick = () => stepStimulus(1);
element("show-truth").onchange = show;
picker.onchange = () => {
  location.hash = address({ stimulus: picker.value });
};
slider.oninput = () => {
  pause();
  show();
};
slider.onchange = stopHere;
addEventListener("keydown", onKey);
addEventListener("hashchange", followAddress);
addEventListener("pageshow", followAddress);
