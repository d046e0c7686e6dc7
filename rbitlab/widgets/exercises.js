const TITLES = {
  Prediction: "Predict first (or skip)", Question: "Work it out", Explanation: "Say it in your own words", Task: "Try it", Code: "Write the code",
};

// Each kind makes the row in which it is answered.
const ANSWERING = {
  Prediction(spec, check, { model }) {
    const buttons = spec.options.map((option) => button(option, () => check(option)));
    const mark = () => buttons.forEach((each, i) => (each.ariaPressed = spec.options[i] === model.get("feedback").answer));
    model.on("change:feedback", mark);
    mark();
    return buttons;
  },

  Question(spec, check) {
    const box = h("input", { type: "text", "aria-label": "Your answer" });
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
      for (let around = card; around; around = around.parentElement.closest("details")) around.open = true;
      travel.textContent = away ? "Back to the exercises" : "Take me to the controls";
      travel.focus({ preventScroll: true });
      card.scrollIntoView({ block: away ? "end" : "center" });
    });
    return [button("Check my settings", () => check(null), { class: "rb-primary" }), travel];
  },

  Code: () => [],
};

function render({ model, el }) {
  const spec = model.get("spec");
  const guessing = spec.kind === "Prediction";
  const explaining = spec.kind === "Explanation";
  const feedback = h("p", { class: "rb-feedback mathjax_ignore", role: "status" });
  const say = (text, right = "") => Object.assign(feedback, { textContent: text }).setAttribute("data-right", right);
  const check = (answer) => ask(model, "check", { answer }).catch((error) => say(error.message));
  function showFeedback() {
    const { right, message } = model.get("feedback");
    if (!message) return;
    if (guessing) say("Noted. Now find out with the controls.");
    else if (explaining) say(message);
    else say(message, right ? "True" : "False");
    modelAnswer.hidden = false;
  }
  const solution = h("div", { innerHTML: spec.solution });
  const modelAnswer = h("div", { class: "rb-model-answer", hidden: true }, h("p", { class: "rb-kicker" }, "A model answer"));
  if (explaining) modelAnswer.append(solution);

  const card = h("div", { class: `rb rb-card rb-exercise rb-${spec.kind}`, "data-key": spec.key, "data-lm-suppress-shortcuts": true });
  card.append(
    h("p", { class: "rb-kicker" }, TITLES[spec.kind]),
    h("div", { innerHTML: spec.prompt }),
    h("div", { class: "rb-buttons" }, ANSWERING[spec.kind](spec, check, { model, el, card })),
    feedback,
    explaining ? modelAnswer : h("div", { class: "rb-folds" },
      spec.hints.map((hint, i) => fold(spec.hints.length > 1 ? `Hint ${i + 1}` : "Hint", h("div", { innerHTML: hint }))),
      fold(guessing ? "Show the answer" : "Worked solution", solution)),
  );
  el.append(card);
  typeset(model, card);
  model.on("change:feedback", showFeedback);
  showFeedback();
  return () => card.remove();
}

export default { render };
