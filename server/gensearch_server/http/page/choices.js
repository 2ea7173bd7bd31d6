// The examples, and the menus of models and efforts.
import { call } from "./api.js";
import { create, element, setText } from "./dom.js";
import { draw } from "./sky.js";
import { EFFORTS, MODELS, modelLabel } from "./wording.js";

const EXAMPLE_PIXELS = 128;

/** Add a button for each example, which calls `onPick` with its Stimulus. */
export async function offerExamples(onPick) {
  const examples = await call("examples.json");
  const buttons = examples.map((example) => {
    const canvas = create("canvas", { width: EXAMPLE_PIXELS, height: EXAMPLE_PIXELS });
    draw(canvas, example.dots);
    return create("button", { onclick: () => onPick(example) }, canvas, example.kind);
  });
  element("examples").replaceChildren(...buttons);
}

/** Fill the menus with what the server has. This is the first call that needs its token. */
export async function offerSettings() {
  const { models, presets } = await call("v1/models");
  const names = models.map((model) => model.name).filter((name) => name !== "tracer"); // it gives no name
  const modelOptions = knownFirst(names, MODELS).map((name) => new Option(modelLabel(name), name));
  element("model").replaceChildren(...modelOptions);
  element("model").value = "auto";

  const presetOptions = knownFirst(Object.keys(presets), EFFORTS).map((name) => new Option(name, name));
  element("preset").replaceChildren(...presetOptions);
  element("preset").value = "default";
  explainSettings();
}

export function chosenSettings() {
  return { model: element("model").value || "auto", preset: element("preset").value || "default" };
}

export function explainSettings() {
  const { model, preset } = chosenSettings();
  setText("model-hint", MODELS.get(model)?.hint ?? "");
  setText("preset-hint", EFFORTS.get(preset) ?? "");
}

/** The names that are keys of the map `known`, in its order, and then the others. */
function knownFirst(names, known) {
  const first = [...known.keys()].filter((name) => names.includes(name));
  return [...first, ...names.filter((name) => !known.has(name))];
}
