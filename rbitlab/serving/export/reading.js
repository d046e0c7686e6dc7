
// An exported lesson: typesets its maths, switches between presets, and draws figures as they come into view.

Bokeh.set_log_level("warn");

function typesetAll() {
  const { tex2svg } = Bokeh.require("models/text/mathjax/index");
  for (const element of document.querySelectorAll(".math")) {
    const source = element.textContent, latex = source.slice(2, -2), display = source.startsWith("\\[");
    Object.assign(element, { role: "img", ariaLabel: latex });
    element.replaceChildren(tex2svg(latex, { display }));
    element.firstChild.ariaHidden = "true";
  }
}

async function draw(figures) {
  const holders = [...figures.querySelectorAll("[role=img] > div")];
  try {
    const doc = Bokeh.require("document").Document.from_json(JSON.parse(JSON.parse(figures.querySelector("script").textContent)));
    await showDocument(Bokeh, doc, holders);
  } catch (problem) {
    console.error(problem);
    figures.prepend(h("p", { class: "rb-error", role: "alert" }, "The plots could not be drawn. Reload the page."));
  }
}

function offerPresets(explorer) {
  const states = [...explorer.querySelectorAll(".rb-state")];
  if (states.length < 2) return;
  const buttons = states.map((state, i) => button(state.dataset.title, () => choose(i)));
  function choose(chosen) {
    states.forEach((state, i) => (state.hidden = i !== chosen));
    buttons.forEach((each, i) => (each.ariaPressed = i === chosen));
  }
  explorer.prepend(h("div", { class: "rb-buttons rb-presets", role: "group", "aria-label": "Presets" }, buttons));
  choose(0);
}

document.querySelectorAll(".rb-explorer").forEach(offerPresets);
typesetAll();
// On a narrow screen these scroll sideways, which the keyboard must be able to do too.
for (const wide of document.querySelectorAll(".site-prose :is(table, .math:has([display=true])), .rb-html:has(table)")) wide.tabIndex = 0;

const undrawn = new Set(document.querySelectorAll(".rb-figures:has(> script)"));
const drawOnce = (figures) => undrawn.delete(figures) && draw(figures);
const nearing = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => drawOnce(entry.target)),
  { rootMargin: "100%" },
);
undrawn.forEach((figures) => nearing.observe(figures));

for (const around of foldsAround(document.getElementById(location.hash.slice(1)) ?? document.body)) around.open = true;
