// The experiment's screens. Nothing in a trial waits for the server.

const SHARE_TO_ANSWER = 0.75; // of a test; the rest is for reading the right key
const LONG_WAIT_MS = 60_000; // after a longer wait, the participant says when to go on
const LEAD_IN_MS = 1500;
const MOST_SLIPS = 10; // kept for one study trial

/** The window in which trials are shown. `onKey` gets a capital letter. */
function makeStage(onKey, onPause) {
  const keys = new Map(KEYS.map((key) => [key, button(key, (event) => event.detail || onKey(key), {
    tabindex: -1,
    onpointerdown: (event) => { event.preventDefault(); onKey(key); }, // A click comes only when the finger lifts.
  })]));
  const [kicker, command, message] = ["rb-kicker", "rb-command", "rb-message"].map((name) => h("p", { class: name }));
  const [clock, progress] = [h("div"), h("progress", { "aria-label": "Trials done" })];
  const cue = h("div", { class: "rb-cue", tabindex: -1, autofocus: true, "aria-live": "assertive" }, kicker, command, message);
  const dialog = h("dialog", { class: "rb-stage", "aria-label": "Experiment", oncancel: onPause },
    h("div", { class: "rb-buttons" }, progress, button("Pause", onPause)), cue, h("div", { class: "rb-clock" }, clock),
    h("div", { class: "rb-keys" }, KEY_ROWS.map((row) => h("div", {}, [...row].map((key) => keys.get(key))))));
  dialog.addEventListener("keydown", (event) => {
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    const letter = event.key.toUpperCase();
    const key = keys.has(letter) ? letter : /^Key(.)$/.exec(event.code)?.[1]; // the latter on other alphabets
    if (!key) return;
    event.preventDefault();
    onKey(key);
  });
  return {
    dialog,
    progress,
    show(phase, texts, marks = {}) {
      dialog.dataset.phase = phase;
      [kicker, command, message].forEach((line, i) => (line.textContent = texts[i] ?? ""));
      for (const [key, element] of keys) element.dataset.mark = marks[key] ?? "";
    },
    countDown(ms) {
      for (const running of clock.getAnimations()) running.cancel();
      if (ms) clock.animate({ scale: ["1 1", "0 1"] }, ms);
    },
  };
}

function render({ model, el }) {
  let { design } = model.get("spec");
  let run, log, trials, timer, answer, lastContact = Date.now();
  const problem = h("p", { class: "rb-error", role: "alert" });
  const complain = (error) => (problem.textContent = error.message ?? error);
  const screen = h("div");
  const stage = makeStage((key) => answer?.(key), pause);
  const removal = new AbortController();
  const sender = makeSender(() => [run, log], removal.signal);

  function keep(name, value) {
    if (!writeKept(name, value)) complain("This browser is not saving your answers. Do not reload before you have downloaded them.");
  }
  function at(moment, action) {
    clearTimeout(timer);
    // A timer overflows after 24 days, and stands still while the computer sleeps.
    const left = moment - Date.now();
    timer = left > LONG_WAIT_MS ? setTimeout(at, LONG_WAIT_MS, moment, action) : setTimeout(action, left);
  }
  const nextOnset = () => (trials[log.length].gap ? log.at(-1)[0] + trials[log.length].gap : 0);

  function runTrial() {
    const { command, key, test, part } = trials[log.length];
    const [onset, started] = [Date.now(), performance.now()];
    const allowed = run.trial_ms * (test && part.feedback ? SHARE_TO_ANSWER : 1);
    if (test) stage.show("test", ["Recall", command, "Which key?"]);
    else stage.show("study", ["Learn", command, `Press ${key}`], { [key]: "target" });
    stage.countDown(allowed);
    // A trial is logged once it is answered or runs out, so one that was interrupted is shown again.
    const slips = [];
    answer = (pressed) => {
      if (!test && pressed && pressed !== key) {
        if (slips.length < MOST_SLIPS) slips.push(pressed);
        return;
      }
      answer = null;
      log.push([onset, pressed, Math.round(performance.now() - started), ...slips]);
      keep(LOG, log);
      stage.progress.value = log.length;
      stage.countDown(0);
      if (!test) stage.show("feedback", ["Learn", command, `Remember: ${key}`], { [key]: "right" });
      else if (!part.feedback) stage.show("feedback", ["Recall", command, "Recorded"]);
      else if (pressed === key) stage.show("feedback", ["Right", command, `It is ${key}`], { [key]: "right" });
      else stage.show("feedback", [pressed ? "Wrong" : "Too late", command, `It is ${key}`], { [pressed]: "wrong", [key]: "target" });
      at(onset + run.trial_ms, afterTrial);
    };
    at(onset + allowed, () => answer(""));
  }

  function afterTrial() {
    if (Date.now() - lastContact > LONG_WAIT_MS) {
      lastContact = Date.now();
      ask(model, "still_here").catch(() => {}); // The run goes on without a server.
    }
    const gap = trials[log.length]?.gap;
    if (!gap || gap - run.trial_ms > LONG_WAIT_MS) pause();
    else waitFor(nextOnset(), "Wait");
  }

  function waitFor(onset, word) {
    if (onset <= Date.now()) return runTrial();
    stage.show("wait", ["", "", word]);
    stage.countDown(onset - Date.now());
    at(onset, runTrial);
  }

  function resume() {
    stage.progress.max = trials.length;
    stage.progress.value = log.length;
    stage.dialog.showModal();
    waitFor(Math.max(nextOnset(), Date.now() + LEAD_IN_MS), "Get ready");
  }

  function pause() {
    clearTimeout(timer);
    answer = null;
    stage.dialog.close();
    showScreen();
    screen.querySelector("button:enabled").focus();
  }

  function begin(drawn, done = []) {
    [run, log, trials] = [drawn, done, drawn ? trialsOf(drawn) : []];
  }

  function welcome() {
    const [first, second] = design.techniques.map((technique) => technique.name);
    const does = (one, other) => (design.within ? `${one}, then ${other}` : one);
    const group = h("select", {}, h("option", { value: "" }, classId() ? "Deal me one" : "Draw one for me"),
      h("option", { value: "A" }, `A: ${does(first, second)}`), h("option", { value: "B" }, `B: ${does(second, first)}`));
    group.value = linkedGroup() || (readKept(SEAT)?.group ?? "");
    const start = button("Start", async () => {
      complain("");
      start.disabled = true;
      begin(drawRun(design, group.value || (classId() && await dealtGroup())));
      takeSeat(run.group); // A class counts it, however it was chosen.
      keep(LOG, null);
      keep(RUN, run);
      resume();
    }, { class: "rb-primary" });
    async function loadPlan({ target }) {
      const [file] = target.files;
      if (!file) return;
      // One byte past the limit is enough for the kernel to refuse it.
      const bytes = await file.slice(0, model.get("spec").max_plan_bytes + 1).arrayBuffer();
      target.value = "";
      complain("");
      await ask(model, "plan", {}, bytes).then((planned) => { design = planned; pause(); }, complain);
    }
    return [
      h("p", { class: "rb-title" }, `${design.planned ? "Your plan: " : ""}${design.commands.length} commands, ${design.length}`),
      h("ol", {},
        h("li", {}, "Each command is first shown with its key. Press that key, or tap it on the screen."),
        h("li", {}, `Later you see only the command. Press its key before the bar runs out${design.techniques[0].feedback ? ", and you are shown the right one" : ""}.`),
        h("li", {}, "Take no notes, and do not rehearse while you wait. Forgetting is what we came to see.")),
      h("div", { class: "rb-buttons" }, h("label", {}, "Group ", group), start),
      fold("Run a plan file instead",
        h("p", {}, "A plan from Plan your study sets the schedule. Both of its techniques are played with keys here: their names only label the trials."),
        h("input", { type: "file", accept: ".json", "aria-label": "Plan file", onchange: loadPlan })),
    ];
  }

  function startAgain() {
    if (log.length && !confirm("Erase these answers from this browser? Download them first if you need them.")) return;
    if (log.length === trials.length) keep(SEAT, null); // The next person gets a group of their own.
    begin(null);
    keep(RUN, null);
    keep(LOG, null);
    pause();
  }

  function underway() {
    const next = trials[log.length];
    const download = (label, attributes) => button(label, () => save(`${run.id}.csv`, tableOf(run, log)), attributes);
    const again = button("Start again", startAgain, { class: "rb-quiet" });
    if (!next) {
      return [
        h("p", { class: "rb-title" }, "Done. Thank you!"),
        isPerfect(run, log) && h("p", {}, "You got every test right. That shows that you forget slowly, but not how slowly: ",
          "it would take longer delays to find out. Read the forgetting rates below as rough guesses."),
        h("p", {}, "Your file holds your trials under the random ID ", h("code", {}, run.id), ", and nothing else about you.",
          classId() && " Sending it is your choice. It goes to your instructor without your name, and joins the class's results."),
        h("div", { class: "rb-buttons" }, classId() && sender.button,
          download("Download my trials", { class: classId() ? "rb-download" : "rb-primary rb-download" }), again),
        classId() && sender.status,
      ];
    }
    const early = nextOnset() - Date.now() > LEAD_IN_MS && next.gap - run.trial_ms > LONG_WAIT_MS;
    if (early) at(nextOnset() - LEAD_IN_MS, showScreen);
    const when = new Date(nextOnset()).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
    const [title, text] = early ? ["Take a break", `The next trial is at ${when}. You may close this page, and open it again in this browser.`]
      : !next.gap ? [`Part ${next.partNumber} of ${run.parts.length}: ${next.part.name}`, "New commands, and the same task."]
      : ["Ready when you are", "Your answers are saved in this browser."];
    return [
      h("p", { class: "rb-title" }, title),
      h("p", {}, `${log.length ? text : ""} ${log.length} of ${trials.length} trials are done.`),
      h("div", { class: "rb-buttons" }, button("Continue", resume, { class: "rb-primary", disabled: early }),
        log.length > 0 && download("Download so far", { class: "rb-download" }), again),
    ];
  }

  let reported = null;
  function showScreen() {
    screen.replaceChildren(...(run ? underway() : welcome()).filter(Boolean));
    sender.show();
    const table = run && log.length === trials.length ? tableOf(run, log) : null;
    if (table !== reported) ask(model, "trials", {}, table && new TextEncoder().encode(table)).catch(complain);
    reported = table;
  }

  const interrupt = () => stage.dialog.open && pause();
  addEventListener("blur", interrupt, removal);
  document.addEventListener("visibilitychange", interrupt, removal);
  // Follow a second tab, or this one would write its older answers over the newer.
  addEventListener("storage", ({ key }) => {
    if (key !== RUN && key !== LOG) return;
    clearTimeout(timer);
    begin(...storedRun());
    if (stage.dialog.open) pause();
    else showScreen();
  }, removal);

  el.append(h("div", { class: "rb rb-card rb-experiment mathjax_ignore", "data-lm-suppress-shortcuts": true }, screen, problem, stage.dialog));
  begin(...storedRun());
  showScreen();
  return () => { clearTimeout(timer); removal.abort(); };
}

export default { render };
