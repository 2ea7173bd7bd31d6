// The task from consent to debrief. The server holds the progress; text reaches the page only through textContent.
import { Pad } from "./pad.js";

const CARD_CM = 5.398; // the short side of a bank card, which fits on a phone too
const ROOM_FOR_TOOLS = 130, ROOM_FOR_QUESTION = 320;
const element = (id) => document.getElementById(id);
const wait = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
const clicked = (id) => new Promise((resolve) => { element(id).onclick = () => resolve(id); });
const submitted = (form) => new Promise((resolve) => { form.onsubmit = (event) => { event.preventDefault(); resolve(); }; });
const pad = new Pad(element("pad"), (pad) => {
  element("undo").disabled = element("clear").disabled = !pad.visible.length;
  element("done").disabled = !pad.open;
});
element("undo").onclick = () => pad.erase(pad.visible.slice(-1));
element("clear").onclick = () => pad.erase(pad.visible);

// Tries until the server answers, so that a lost connection loses no trial.
async function call(name, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  for (;;) {
    const reply = await fetch(`api/${name}`, options).catch(() => null);
    const fields = await reply?.json().catch(() => null);
    element("trouble").hidden = Boolean(reply?.ok && fields);
    if (reply?.ok && fields) return fields;
    const refused = reply && reply.status >= 400 && reply.status < 500;
    element("trouble").textContent = refused
      ? `Something went wrong (${fields?.error ?? reply.status}). Please reload the page, or contact the researcher.`
      : "The connection was lost. Please keep this page open: we are trying again.";
    if (refused) throw new Error(element("trouble").textContent);
    await wait(2);
  }
}

function show(id, title, text) {
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== id;
  if (title) {
    element(id).querySelector("h1").textContent = title;
    const paragraphs = text.trim().split(/\n\s*\n/).map((textContent) => Object.assign(document.createElement("p"), { textContent }));
    element(id).querySelector(".text").replaceChildren(...paragraphs);
  }
  scrollTo(0, 0);
}

function tell(title, text) {
  show("message", title, text);
  return clicked("continue");
}

function end(title, text, link) {
  show("message", title, text);
  element("continue").hidden = true;
  if (link) Object.assign(element("completion"), { href: link, hidden: false });
}

// Whether the time ran out before `finished`.
async function timed(finished, seconds) {
  if (!seconds) return finished.then(() => false);
  const deadline = performance.now() + seconds * 1000;
  const tick = () => { element("clock").textContent = `${Math.max(0, Math.ceil((deadline - performance.now()) / 1000))} s left`; };
  const clock = setInterval(tick, 200);
  tick();
  const late = await Promise.race([finished.then(() => false), wait(seconds).then(() => true)]);
  clearInterval(clock);
  element("clock").textContent = "";
  return late;
}

async function calibrate(settings) {
  show("calibration");
  const slider = element("card-size");
  slider.oninput = () => { element("card").style.width = `${slider.value}px`; };
  slider.oninput();
  element("ask-distance").hidden = element("distance").disabled = Boolean(settings.distance_cm);
  await submitted(element("calibration").querySelector("form"));
  return { pixels_per_cm: slider.value / CARD_CM, distance_cm: settings.distance_cm ?? Number(element("distance").value) };
}

// A window that is too small gets a smaller stimulus, and the size that was really shown is saved.
function stimulusSize(settings, calibration, aspect) {
  const room = settings.drawing ? ROOM_FOR_TOOLS : ROOM_FOR_QUESTION;
  const span = calibration && 2 * calibration.distance_cm * calibration.pixels_per_cm;
  const wanted = span ? span * Math.tan((settings.size_degrees * Math.PI) / 360) : settings.size_pixels;
  const size_pixels = Math.round(Math.max(80, Math.min(wanted, (innerWidth - 8) / aspect, innerHeight - room)));
  return { size_pixels, size_degrees: span ? (Math.atan(size_pixels / span) * 360) / Math.PI : null };
}

function offer(id, values) {
  element(id).replaceChildren(...values.map((value) => {
    const label = document.createElement("label");
    label.append(Object.assign(document.createElement("input"), { type: "radio", name: id, value, required: true }), value);
    return label;
  }));
}

// Without drawing, the question stands under the stimulus from the start: that phase is "choosing".
function setPhase(phase, settings) {
  element("trial").className = phase;
  element("question").hidden = phase !== "answering" && phase !== "choosing";
  element("tools").hidden = !settings.drawing || phase === "answering" || phase === "saving";
}

async function loaded(address) {
  const picture = Object.assign(new Image(), { src: address });
  await picture.decode();
  return picture;
}

async function trial(settings, state) {
  const { index, practice, total } = state, form = element("question");
  const picture = state.picture && (await loaded(state.picture)), aspect = picture ? picture.width / picture.height : 1;
  const size = stimulusSize(settings, state.calibration, aspect);
  element("progress").textContent = index < practice ? `Practice ${index + 1} of ${practice}` : `Picture ${index - practice + 1} of ${total - practice}`;
  show("trial");
  setPhase("fixating", settings);
  pad.fixate(size.size_pixels, aspect);
  await wait(settings.fixation_seconds);
  await new Promise(requestAnimationFrame);
  pad.show(state.dots, picture, settings.drawing);
  let lateDrawing = false, drawn = 0, hiding;
  if (settings.drawing) {
    setPhase("drawing", settings);
    lateDrawing = await timed(clicked("done"), settings.drawing_seconds);
    drawn = pad.seconds();
    pad.close();
  } else if (settings.drawing_seconds) {
    hiding = setTimeout(() => pad.close(), settings.drawing_seconds * 1000);
  }

  form.reset();
  setPhase(settings.drawing ? "answering" : "choosing", settings);
  element("typed").focus();
  const lateAnswer = await timed(submitted(form), settings.answer_seconds), chosen = new FormData(form);
  const answered = pad.seconds();
  clearTimeout(hiding);
  pad.close();
  setPhase("saving", settings);
  return {
    strokes: pad.strokes,
    answer: chosen.get("choices") ?? element("typed").value,
    confidence: chosen.has("confidence") ? Number(chosen.get("confidence")) : null,
    rt: settings.drawing ? drawn : answered,
    answer_rt: Math.round((answered - drawn) * 1000) / 1000,
    timed_out: lateDrawing || lateAnswer,
    ...size,
  };
}

async function run() {
  const settings = await call("settings"), query = new URLSearchParams(location.search);
  const participant = settings.id_parameters.map((name) => query.get(name)?.trim()).find(Boolean);
  document.title = settings.title;
  if (!participant) return end(settings.title, `This link has no participant id. Please use the link that you were given, or add ?${settings.id_parameters[0]}=YOUR_ID to the address.`);
  element("prompt").textContent = settings.question;
  element("typed").hidden = settings.choices.length > 0;
  offer("choices", settings.choices);
  offer("confidence", Array.from({ length: settings.confidence_steps }, (_, step) => String(step + 1)));

  let state = await call("resume", { participant });
  if (!state.consented) {
    show("consent", settings.title, settings.consent);
    if ((await Promise.race([clicked("agree"), clicked("decline")])) === "decline") return end("Thank you", "Nothing was recorded. You can close this page.");
    state = await call("consent", { participant });
  }
  if (state.dots) {
    if (settings.size_degrees && !state.calibration) state = await call("calibrate", { participant, calibration: await calibrate(settings) });
    await tell(state.index ? "Welcome back" : "Instructions", settings.instructions);
  }
  while (state.dots) {
    state = await call("trial", { participant, index: state.index, response: await trial(settings, state) });
    if (state.dots && state.index === state.practice) await tell("End of practice", "The real pictures start now.");
  }
  end("Finished", state.debrief, state.completion_url);
}

run();
