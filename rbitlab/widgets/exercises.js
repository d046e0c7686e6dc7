// Each kind makes the row in which it is answered.
const ANSWERING = {
  Prediction(spec, check, { model }) {
    const buttons = spec.options.map((option) => button(option, () => check(option)));
    const mark = () => buttons.forEach((each, i) => (each.ariaPressed = spec.options[i] === model.get("feedback").written));
    model.on("change:feedback", mark);
    mark();
    return buttons;
  },

  Question(spec, check) {
    const box = h("input", { type: "text", maxlength: 100, "aria-label": "Your answer" });
    box.addEventListener("keydown", (event) => {
      if (event.key === "Enter") check(box.value);
    });
    return [box, spec.unit, button("Check", () => check(box.value), { class: "rb-primary" })];
  },

  Explanation(spec, check) {
    const box = h("textarea", { rows: 3, maxlength: 5000, "aria-label": "Your answer" });
    return [box, button("Compare with a model answer", () => check(box.value), { class: "rb-primary" })];
  },

  // The task travels to its explorer, so that the student sees both at once.
  Task(spec, check, { el, card }) {
    const travel = button("Take me to the controls", () => {
      const page = el.closest(".jp-Notebook") ?? document;
      const explorer = page.querySelector(`.rb-explorer[data-name="${spec.explorer}"]`);
      const away = el.contains(card) && explorer;
      (away || el).append(card);
      for (const around of foldsAround(card)) around.open = true;
      travel.textContent = away ? "Back to the exercises" : "Take me to the controls";
      travel.focus({ preventScroll: true });
      card.scrollIntoView({ block: away ? "end" : "center" });
    });
    return [button("Check my settings", () => check(null), { class: "rb-primary" }), travel];
  },

  Code: () => [],
};

/** What a kind says of the kernel's feedback, and how it is coloured. */
function wording(kind, { right, message, outdated }) {
  if (kind === "Prediction") return ["Noted. Now find out with the controls."];
  if (kind === "Explanation") return [message];
  if (outdated) return [right ? "You solved this with earlier settings, and that answer is kept." : ""];
  return [message, right ? "True" : "False"];
}

function render({ model, el }) {
  const spec = model.get("spec");
  const feedback = h("p", { class: "rb-feedback mathjax_ignore", role: "status" });
  const say = (text, right = "") => Object.assign(feedback, { textContent: text }).setAttribute("data-right", right);
  const complain = (error) => say(error.message);
  const check = (answer) => ask(model, "check", { answer }).catch(complain);

  const solution = h("div", { innerHTML: spec.solution });
  const hints = spec.hints.map((hint, i) => fold(spec.hints.length > 1 ? `Hint ${i + 1}` : "Hint", h("div", { innerHTML: hint })));
  const help = spec.kind === "Explanation"
    ? h("div", { class: "rb-model-answer", hidden: true }, h("p", { class: "rb-kicker" }, spec.solution_heading), solution)
    : h("div", { class: "rb-folds" }, hints, fold(spec.solution_heading, solution));
  const unkept = h("p", { class: "rb-small", hidden: true }, "This browser does not keep answers, so download yours before you leave.");
  const card = h("div", { class: `rb rb-card rb-exercise rb-${spec.kind}`, "data-key": spec.key, "data-lm-suppress-shortcuts": true });
  card.append(
    h("p", { class: "rb-kicker" }, spec.heading),
    h("div", { innerHTML: spec.prompt }),
    h("div", { class: "rb-buttons" }, ANSWERING[spec.kind](spec, check, { model, el, card })),
    feedback, unkept, help,
  );
  el.append(card);
  typeset(model, card);

  function keep(changes) {
    unkept.hidden = keepAnswer(spec.key, { ...changes, folds: foldsAround(el).map((each) => each.dataset.title) });
  }
  function showFeedback() {
    if (!model.get("feedback").message) return;
    say(...wording(spec.kind, model.get("feedback")));
    help.hidden = false;
  }
  model.on("change:feedback", () => {
    showFeedback();
    keep({ checked: model.get("feedback") });
  });
  showFeedback();

  const kept = keptAnswers()[spec.key] ?? {};
  const box = card.querySelector("input, textarea");
  if (box) {
    box.value = kept.draft ?? model.get("feedback").written ?? "";
    box.addEventListener("input", () => {
      say(""); // It was about other words.
      keep({ draft: box.value });
      ask(model, "draft", { text: box.value }).catch(complain);
    });
  }
  if (kept.checked || kept.draft) {
    const restored = ask(model, "restore", { draft: box?.value ?? "", checked: kept.checked ?? null });
    const retyped = box && kept.checked?.written !== box.value;
    restored.then(nextTask).then(() => retyped && say(""), complain);
  }
  return () => card.remove();
}

export default { render };
