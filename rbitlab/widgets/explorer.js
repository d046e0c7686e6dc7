// The panel around a study: controls, figures, the sentence and the folds.

const HOLD_MS = 8000;
const same = (a, b) => String(a) === String(b);

function readLink({ name, controls }) {
  const query = new URLSearchParams(linksWork() ? location.search : "");
  const given = controls.filter((control) => control.linked && query.has(`${name}.${control.name}`));
  return Object.fromEntries(given.map((control) => [control.name, query.get(`${name}.${control.name}`)]));
}

function writeLink({ name, controls }, values) {
  const url = new URL(location);
  url.searchParams.delete("token");
  for (const control of controls.filter((each) => each.linked)) {
    const [key, value] = [`${name}.${control.name}`, values[control.name]];
    if (same(value, control.default)) url.searchParams.delete(key);
    else url.searchParams.set(key, value);
  }
  if (linksWork()) history.replaceState(history.state, "", url);
}

/** Holds the panel in view while the page above it is still growing, until the visitor takes over. */
function stayAt(panel, signal) {
  const growth = new ResizeObserver(() => panel.scrollIntoView());
  growth.observe(document.querySelector("main") ?? document.body);
  const release = () => growth.disconnect();
  for (const type of ["wheel", "keydown", "pointerdown"]) addEventListener(type, release, { signal, capture: true });
  // A drag of the scroll bar sends none of those events, so the hold also ends by itself.
  setTimeout(release, HOLD_MS);
}

function render({ model, el }) {
  const spec = () => model.get("spec");
  const { name, plots, presets, downloads, code, live } = spec();
  const removal = new AbortController();
  let values = { ...model.get("status").values }, unsent = {}, sending = false, controls = new Map(), linkTimer;

  const notice = h("p", { class: "rb-note", role: "alert" });
  const complain = (problem) => (notice.textContent = problem.message ?? problem);

  function plotFailed(problem) {
    console.error(problem);
    output.prepend(h("p", { class: "rb-error", role: "alert" }, "The plots could not be drawn. Reload the page."));
  }

  // One request at a time: a fast drag sends its latest position, not a backlog.
  async function send(opening = false) {
    sending = true;
    do {
      const changes = unsent;
      unsent = {};
      await ask(model, "set", { values: changes, opening }).then((refusals) => complain(refusals.join(" ")), complain);
      await nextTask(); // Lets the status that came with the answer land.
    } while (Object.keys(unsent).length);
    sending = false;
    showStatus();
  }
  function set(changes) {
    Object.assign(values, changes);
    Object.assign(unsent, changes);
    root.dataset.state = "busy";
    linkNotice.textContent = "";
    showValues();
    if (!sending) send();
  }

  const holders = plots.map(({ height }) => h("div", { role: "img", style: `min-height: ${height}px` }));
  const canvases = holders.map((holder) => holder.appendChild(h("div")));
  let startFigures;
  const figures = new Promise((resolve) => (startFigures = resolve)).then(() =>
    plots.length ? embedFigures(model, canvases, removal.signal, plotFailed) : []);
  figures.catch(plotFailed);
  const frames = plots.map(({ width }, i) => {
    const saveSvg = async () => save(`${name}-${i + 1}.svg`, await (await figures)[i].export("svg").to_blob());
    const svg = button("SVG", saveSvg, { class: "rb-svg", "aria-label": `Download figure ${i + 1} as SVG` });
    return h("div", { class: "rb-figure", style: `flex: ${width} 1 ${width}px` }, holders[i], svg);
  });

  const [panel, seedPlace] = [h("div"), h("div")];
  function buildControls() {
    const context = { model, complain, figure: async (i) => ({ view: (await figures)[i], frame: frames[i] }) };
    const besidePresets = (control) => control.kind === "Seed" && presets.length > 0 && !control.group;
    const groups = Map.groupBy(spec().controls.filter((control) => !besidePresets(control)), (control) => control.group);
    const [before, focused] = [controls, document.activeElement];
    const opened = [...panel.querySelectorAll("details[open] > summary")].map((summary) => summary.textContent);
    controls = new Map(spec().controls.map((control) => {
      const kept = before.get(control.name);
      if (JSON.stringify(kept?.spec) === JSON.stringify(control)) return [control.name, kept];
      // Only a replaced control starts from its default: a new view of this explorer keeps the kernel's values.
      if (before.size) values[control.name] = control.default;
      return [control.name, { spec: control, ...CONTROLS[control.kind](control, (value) => set({ [control.name]: value }), context) }];
    }));
    for (const [key, old] of before) if (controls.get(key) !== old) old.remove?.();
    panel.replaceChildren(...[...groups].sort(([a], [b]) => !!a - !!b).map(([title, members]) => {
      const grid = h("div", { class: "rb-controls" }, members.map((member) => controls.get(member.name).element));
      return title ? Object.assign(fold(title, grid), { open: opened.includes(title) }) : grid;
    }));
    seedPlace.replaceChildren(...spec().controls.filter(besidePresets).map((seed) => controls.get(seed.name).element));
    if (root.contains(focused)) focused.focus();
    showValues();
  }

  // A preset keeps the seed and any files, and puts every other control that it does not name back to its default.
  const presetValues = (given) => ({
    ...Object.fromEntries(spec().controls.filter((c) => c.linked && c.kind !== "Seed").map((c) => [c.name, c.default])),
    ...given,
  });
  const presetButtons = presets.map(([title, given]) => button(title, () => set(presetValues(given))));
  function showValues() {
    for (const [key, control] of controls) {
      control.show(values[key]);
      control.element.hidden = Object.entries(control.spec.when).some(([other, allowed]) => !allowed.some((a) => same(a, values[other])));
    }
    presets.forEach(([, given], i) => {
      presetButtons[i].ariaPressed = Object.entries(presetValues(given)).every(([key, value]) => same(value, values[key]));
    });
  }

  const bar = h("progress", { max: 1, "aria-label": "Progress" });
  const run = button("Run", () => ask(model, "run").catch(complain), { class: "rb-primary" });
  const staleNote = h("span", {}, "What is shown is not the finished result for these settings.");
  const error = h("p", { class: "rb-error", role: "alert" });
  function showStatus() {
    const status = model.get("status");
    if (status.fraction == null) bar.removeAttribute("value");
    else bar.value = status.fraction;
    if (sending) return;
    values = { ...values, ...status.values };
    root.dataset.state = status.state;
    error.textContent = status.state === "error" ? status.error : "";
    staleNote.hidden = status.state !== "stale";
    run.hidden = live && staleNote.hidden;
    showValues();
    clearTimeout(linkTimer);
    linkTimer = setTimeout(() => writeLink(spec(), values), 200);
  }

  const maths = h("div", { class: "rb-maths" });
  const markup = h("div", { class: "rb-html mathjax_ignore" });
  const sentence = h("p", { class: "rb-sentence mathjax_ignore", role: "status" });
  const notes = h("div", { class: "mathjax_ignore" });
  const table = h("div", { class: "rb-table mathjax_ignore", tabindex: 0, role: "group", "aria-label": "The numbers" });
  const numbers = fold("Show the numbers", table);
  const showNumbers = () => numbers.open && ask(model, "numbers").then((html) => (table.innerHTML = html), complain);
  numbers.addEventListener("toggle", showNumbers);
  let previous = {};
  function showResult() {
    const shown = model.get("shown");
    if (!shown.count) return;
    output.hidden = folds.hidden = shown.empty;
    if (shown.empty) return;
    shown.titles.forEach((title, i) => {
      frames[i].hidden = title === null;
      holders[i].ariaLabel = `Plot: ${title}. The text below describes it.`;
    });
    startFigures();
    sentence.textContent = shown.sentence;
    notes.replaceChildren(...shown.notes.map((note) => h("p", { class: "rb-note" }, note)));
    if (shown.html !== previous.html) markup.innerHTML = shown.html;
    if (!same(shown.maths, previous.maths)) {
      maths.replaceChildren(...shown.maths.map(([caption, latex]) =>
        h("div", { tabindex: 0 }, h("span", { class: "mathjax_ignore" }, caption), h("div", {}, `\\[${latex}\\]`))));
      typeset(model, maths);
    }
    previous = shown;
    showNumbers();
  }

  const showRoughness = () => root.toggleAttribute("data-rough", model.get("is_rough"));

  const linkNotice = h("p", { class: "rb-link-notice", role: "status" });
  async function copyLink() {
    writeLink(spec(), values);
    history.replaceState(history.state, "", `#panel-${name}`);
    const copied = await navigator.clipboard?.writeText(location.href).then(() => true, () => false);
    linkNotice.textContent = copied ? "Link copied. It restores these settings." : "Copy the address of this page: it restores these settings.";
    linkNotice.scrollIntoView({ block: "nearest" });
  }

  const output = h("div", { class: "rb-output" }, maths, markup, h("div", { class: "rb-figures" }, frames), sentence, notes,
    downloads.length > 0 && h("div", { class: "rb-buttons" }, downloads.map((file) => downloadButton(model, file, file, complain))));
  const folds = h("div", { class: "rb-folds" }, spec().numbers && numbers, code && fold("Show the code", h("div", { innerHTML: code })),
    linksWork() && spec().controls.some((control) => control.linked) && button("Copy link", copyLink, { class: "rb-quiet" }));
  // The last attribute keeps JupyterLab's one-key shortcuts away from the controls.
  const root = h("div", { class: "rb rb-card rb-explorer", "data-name": name, "data-state": "busy", "data-lm-suppress-shortcuts": true },
    h("div", { class: "rb-panel" },
      presets.length > 0 && h("div", { class: "rb-top" },
        h("div", { class: "rb-buttons rb-presets", role: "group", "aria-label": "Presets" }, presetButtons), seedPlace),
      panel, h("div", { class: "rb-buttons rb-run" }, run, staleNote)),
    h("div", { class: "rb-working" }, h("div", {}, bar, button("Cancel", () => ask(model, "cancel").catch(complain)))),
    h("p", { class: "rb-rough" }, h("span", {}, "Rough answer")),
    notice, error, output, folds, linkNotice);
  root.figures = figures;
  run.hidden = live;
  staleNote.hidden = true;
  el.append(root);
  if (linksWork() && location.hash === `#panel-${name}`) stayAt(root, removal.signal);

  model.on("change:spec", buildControls);
  model.on("change:status", showStatus);
  model.on("change:shown", showResult);
  model.on("change:is_rough", showRoughness);
  buildControls();
  showResult();
  showRoughness();
  if (plots.length) loadBokeh(model).catch(plotFailed);
  unsent = readLink(spec());
  send(true);
  return () => removal.abort();
}

export default { render };
