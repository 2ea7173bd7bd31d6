// What the page says about models, efforts, answers and errors.

/** The shipped models, in the order of the menu. Any other goes by its own name. */
export const MODELS = new Map([
  ["auto", { kind: "anything", hint: "Auto chooses among digits, clothes and everyday objects. The first object makes the server download 800 MB." }],
  ["mnist", { kind: "a digit", hint: "It knows only the ten digits." }],
  ["fashion", { kind: "clothes", hint: "It knows only ten kinds of clothes." }],
  ["open", { kind: "an everyday object", hint: "The first everyday object makes the server download 800 MB." }],
]);

/** What each preset does, in the order of the menu. */
export const EFFORTS = new Map([
  ["fast", "The fast effort breeds a few outlines for three generations."],
  ["default", "The default effort suits most pictures. For digits and clothes, it stops once the answer has settled."],
  ["thorough", "The thorough effort breeds four times as many outlines, and takes longer."],
  ["untrained", "The untrained effort uses no network that learnt from dots. It is for digits and clothes only."],
  ["paper", "The paper effort is the published search, which is slower and less accurate. It is for digits and clothes only."],
]);

// The server writes for programs and the command line. Each pair is some of its words, and ours in their place.
const REWORDINGS = [
  [/^token: .*/, "that is not this server's token"],
  [/give the stimulus's place with --crop \S+/, "cut the picture down to the dots, and open it again"],
  [/choose one, as with --crop \S+/, "cut the picture down to one of them, and open it again"],
  [/^\w+: .* does not apply to (.*), which searches .*/, "this effort does not suit the model $1; choose fast, default or thorough"],
  [
    /.* could not be downloaded from Hugging Face.*/,
    "everyday objects need a network of 800 MB, which the server could not download from Hugging Face. " +
      "Check its connection to the internet, and that its disk has room. Digits and clothes need no download",
  ],
];
const FILE_FIELD = /^(\w+\.)?(picture|dots|name): /;

/** An error as full sentences. `fileName` names the picture that was being read or solved, if there was one. */
export function explainError(error, fileName) {
  let text = error.message;
  for (const [theirs, ours] of REWORDINGS) text = text.replace(theirs, ours);
  if (FILE_FIELD.test(text)) return `${fileName} ${text.replace(FILE_FIELD, "")}.`;
  if (fileName) return `There is no result for ${fileName}: ${text}.`;
  return `${text[0].toUpperCase()}${text.slice(1)}.`;
}

export function modelLabel(name) {
  return MODELS.has(name) ? `${MODELS.get(name).kind} (${name})` : name;
}

/** Rounding never makes a chance look certain or impossible. */
export function percent(chance) {
  if (chance > 0.99) return ">99%";
  if (chance < 0.01) return "<1%";
  return `${Math.round(100 * chance)}%`;
}

/** The headline of a search in any state, and the sentences below it. */
export function headline(search) {
  if (search.solution) return verdictOf(search.solution);
  if (search.state === "stopped") return { title: "Stopped", meaning: "The search did not finish." };
  if (search.state === "failed") return { title: "Not solved", meaning: "" };
  if (search.isStarting && search.download) {
    const meaning = "Everyday objects need a network of 800 MB, which the server downloads once. Another search would interrupt it.";
    return { title: "Downloading…", meaning };
  }
  if (search.isStarting && search.isSlowToStart && ["auto", "open"].includes(search.settings.model)) {
    const meaning = "An everyday object is slow to start at first, while the server fetches or loads a network of 800 MB.";
    return { title: "Starting…", meaning };
  }
  return { title: "Searching…", meaning: "" };
}

function verdictOf(solution) {
  const name = solution.label_name;
  if (!solution.verdict) {
    return { title: `Best guess: ${name}`, meaning: "This search has not been calibrated, so it has no confidence and no verdict." };
  }
  const confidence = percent(solution.confidence);
  if (solution.verdict === "found") {
    return { title: `Found: ${name}`, meaning: `Its confidence, the chance that this is right, is ${confidence}.` };
  }
  if (solution.verdict === "noise") {
    return { title: "Only noise", meaning: `The chance that the dots show no object is ${percent(solution.nothing)}.` };
  }
  const doubt = solution.something_else > 0.5 ? "The dots probably show an object that this model cannot name." : "The search is not sure.";
  return { title: "Unknown", meaning: `${doubt} Its best guess is ${name}, with a confidence of ${confidence}.` };
}

/** Which model and effort gave a search's solution, and the truth if it is known. */
export function howItWasSolved(search) {
  const model = modelLabel(search.solution.provenance.model);
  const verb = search.settings.model === "auto" ? "Auto chose to look" : "It looked";
  const sentence = `${verb} for ${model}, with the ${search.settings.preset} effort.`;
  const truth = search.stimulus.truth;
  return truth ? `${sentence} The true answer is ${truth.name}.` : sentence;
}

/** What the large picture shows at one step of a search. */
export function caption(step, solution) {
  const outline = `${step.best.label_name}, through the ${step.best.covered.length} yellow dots.`;
  if (!step.isAnswer) return `Generation ${step.generation}: ${outline}`;
  if (solution.verdict === "noise") return "No outline stands out. Step back to see those that were tried.";
  return solution.verdict === "found" ? `The answer: ${outline}` : `The best guess: ${outline}`;
}
