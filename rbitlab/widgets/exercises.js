const SLOW_CHECK_MS = 2500;

// Each kind makes the row in which it is answered.
const ANSWERING = {
  Prediction(spec, check, { model, keep, signal }) {
    const votes = () => keptAnswers()[spec.key]?.votes ?? {};
    const note = h("span", { class: "rb-round", role: "status" });
    function vote(option) {
      const { round, revealed } = votingOn(spec.key);
      if (!revealed || !votes()[round]) keep({ votes: { ...votes(), [round]: option } });
      check(option);
    }
    const buttons = spec.options.map((option) => button(option, () => vote(option)));
    function mark() {
      const { round, revealed } = votingOn(spec.key);
      const asksAgain = round === 2 && !votes()[2];
      const chosen = keptAnswers()[spec.key]?.draft ?? model.get("feedback").written;
      buttons.forEach((each, i) => (each.ariaPressed = !asksAgain && spec.options[i] === chosen));
      const counted = votes()[round] && `${round === 2 ? "Your second vote" : "Your vote"}${revealed ? " was" : " is"} “${votes()[round]}”.`;
      const text = asksAgain ? "Second round: vote again." : (classId() && counted) || "";
      note.toggleAttribute("data-again", asksAgain);
      if (note.textContent !== text) note.textContent = text;
    }
    model.on("change:feedback", mark);
    followKept(mark, signal);
    return [...buttons, note];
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
  const removal = new AbortController();
  const kept = () => keptAnswers()[spec.key] ?? {};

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
    h("div", { class: "rb-buttons" }, ANSWERING[spec.kind](spec, check, { model, el, card, keep, signal: removal.signal })),
    feedback, unkept, help,
  );
  el.append(card);
  typeset(model, card);

  function keep(changes) {
    const folds = foldsAround(el).map((each) => each.dataset.title);
    unkept.hidden = keepAnswer(spec.key, { ...changes, folds, at: after(kept().at) });
  }
  function showFeedback() {
    if (!model.get("feedback").message) return;
    say(...wording(spec.kind, model.get("feedback")));
    help.hidden = false;
  }
  /** A task's answer is null, as the kernel reads its controls. Any other is kept before it is sent. */
  async function check(answer) {
    if (answer !== null) keep({ draft: answer, waiting: true });
    const delayed = answer === null ? "Waiting for the server…" : "Your answer is kept. It will be checked as soon as the server answers.";
    const slow = setTimeout(say, SLOW_CHECK_MS, delayed);
    try {
      const checked = await ask(model, "check", { answer });
      const missed = new Set([...(kept().missed ?? []), ...(checked.named ? [checked.message] : [])]);
      keep({ checked, waiting: false, solved: kept().solved || checked.right, missed: [...missed] });
    } catch (error) {
      keep({ waiting: false });
      complain(error);
    }
    clearTimeout(slow);
  }
  model.on("change:feedback", showFeedback);
  showFeedback();

  keepAnswer(spec.key, { kind: spec.kind, prompt: spec.markdown, place: spec.place });
  // A fold puts its parts in place only after they are drawn.
  nextTask().then(() => foldsAround(el).length && keepAnswer(spec.key, { optional: true }));
  const { draft, checked, waiting } = kept();
  const box = card.querySelector("input, textarea");
  if (box) {
    box.value = draft ?? model.get("feedback").written ?? "";
    box.addEventListener("input", () => {
      say(""); // It was about other words.
      keep({ draft: box.value, waiting: false });
      if (!linksWork()) ask(model, "draft", { text: box.value }).catch(complain);
    });
  }
  async function restore() {
    await ask(model, "restore", { checked });
    await nextTask(); // Lets the feedback that came with the answer land.
    if (box && checked.written !== box.value) say("");
  }
  (checked ? restore() : Promise.resolve()).then(() => waiting && check(draft), complain);
  return () => { card.remove(); removal.abort(); };
}

export default { render };
