// The task from consent to debrief. Start reading at `run`.
import { Memory } from "./memory.js";
import { clicked, element, end, show, supersede, tell } from "./screens.js";
import { call } from "./server.js";
import { calibrate } from "./sizing.js";
import { Trial } from "./trial.js";

// Fills an element with one radio button for each value.
function offer(id, values) {
  const labels = values.map((value) => {
    const input = Object.assign(document.createElement("input"), { type: "radio", name: id, value, required: true });
    const label = document.createElement("label");
    label.append(input, value);
    return label;
  });
  element(id).replaceChildren(...labels);
}

function prepareQuestion(settings) {
  element("prompt").textContent = settings.question;
  element("typed").hidden = settings.choices.length > 0;
  offer("choices", settings.choices);
  offer("confidence", Array.from({ length: settings.confidence_steps }, (_, step) => String(step + 1)));
}

async function isSamePerson(participant, { index, total }) {
  const done = index < total ? `has done ${index} of its ${total} pictures` : "has finished it";
  show("returning", "Is this you?", `Someone with the id "${participant}" has already begun this study, and ${done}.`);
  const button = await Promise.race([clicked("same"), clicked("other")]);
  return button === "same";
}

async function agrees(settings) {
  show("consent", settings.title, settings.consent);
  const button = await Promise.race([clicked("agree"), clicked("decline")]);
  return button === "agree";
}

// `state` is the server's description of the trial that is due. After the last trial it has no `dots`.
async function runTrials(settings, state, memory) {
  let hasSeenInstructions = false;
  while (state.dots) {
    const { index } = state;
    const draft = memory.draft(state);
    let wasUnattended = false;

    // A draft has a response if the page was reloaded while it was being saved.
    if (!draft.fields.response) {
      const hasFinishedDrawing = state.drawing || draft.fields.drawing;
      if (settings.size_degrees && !state.calibration && !hasFinishedDrawing) {
        const calibration = await calibrate(settings);
        state = await call("calibrate", { ...memory.visit, calibration });
      }
      const isClockRunning = state.begun || draft.fields.shownAt;
      if (!hasSeenInstructions && !isClockRunning) await tell(index ? "Welcome back" : "Instructions", settings.instructions);
      hasSeenInstructions = true;
      if (state.practice_ends) await tell("End of practice", "The real pictures start now.");

      const trial = new Trial(settings, state, draft, memory);
      const response = await trial.run();
      draft.update({ response, strokes: [], drawing: null });
      wasUnattended = response.timed_out && !trial.hadInput;
    }

    if (!memory.claimed) return;
    state = await call("trial", { ...memory.visit, index, response: draft.fields.response });
    memory.unsavedTrial.erase();
    // Without this pause, a page that was left alone would use up every picture and show the completion link.
    if (wasUnattended) await tell("Are you still there?", "The time ran out. The study waits until you are ready.");
  }
  memory.finish();
  end("Finished", state.debrief, state.completion_url);
}

async function run() {
  const settings = await call("settings");
  document.title = settings.title;
  const query = new URLSearchParams(location.search);
  const participant = settings.id_parameters.map((name) => query.get(name)?.trim()).find(Boolean);
  if (!participant) {
    const example = `?${settings.id_parameters[0]}=YOUR_ID`;
    return end(settings.title, `This link has no participant id. Please use the link that you were given, or add ${example} to the address.`);
  }
  prepareQuestion(settings);

  const memory = new Memory(participant, supersede);
  const progress = await call("progress", { participant });
  if (!progress.consented && !(await agrees(settings))) {
    return end("Thank you", "Nothing was recorded. You can close this page.");
  }
  if (progress.consented && !memory.isReload && !(await isSamePerson(participant, progress))) {
    return end("This id is taken", "Nothing was recorded or changed. Please ask the researcher for another id.");
  }
  const state = await call(progress.consented ? "resume" : "consent", memory.visit);
  memory.claim();
  await runTrials(settings, state, memory);
}

run();
