// A fold whose parts the kernel builds when it is first opened.

/** The explorers that the address names, by a setting (`?study.seed=2`) or as its place (`#panel-study`). */
function linkedExplorers() {
  if (!linksWork()) return [];
  const settings = [...new URLSearchParams(location.search).keys()].filter((key) => key.includes("."));
  const place = location.hash.match(/^#panel-(.+)/)?.slice(1) ?? [];
  return [...settings.map((key) => key.split(".")[0]), ...place];
}

function render({ model, el }) {
  const { title } = model.get("spec");
  const views = [];
  const body = h("div", { class: "rb-deeper-body" });
  const heading = h("summary", { class: "mathjax_ignore" }, h("span", {}, "Going deeper:"), ` ${title}`);
  const root = h("details", { class: "rb-deeper", "data-state": "unbuilt", "data-title": title }, heading, body);

  async function fill() {
    root.dataset.state = "busy";
    body.replaceChildren(h("p", { class: "rb", role: "status" }, "Working it out…"));
    try {
      const parts = await ask(model, "open");
      const holders = parts.map(({ html }) => h("div", html == null ? {} : { class: "rb-prose site-prose", innerHTML: html }));
      body.replaceChildren(...holders);
      for (const [i, { widget }] of parts.entries()) {
        if (widget) views.push(await showWidget(model, widget, holders[i]));
        else typeset(model, holders[i]);
      }
      root.dataset.state = "ready";
    } catch (error) {
      const message = `${error.message} Close this part and open it to try again.`;
      body.replaceChildren(h("div", { class: "rb" }, h("p", { class: "rb-error", role: "alert" }, message)));
      root.dataset.state = "error";
    }
  }
  root.addEventListener("toggle", () => {
    if (root.open && ["unbuilt", "error"].includes(root.dataset.state)) fill();
  });
  el.append(root);

  // Answers from an earlier visit can be handed in only once their exercises are on the page.
  root.open = Object.values(keptAnswers()).some((answer) => answer?.folds?.includes(title));
  const names = linkedExplorers();
  // A fold that cannot be built says so when it is opened by hand.
  if (names.length) ask(model, "holds", { names }).then((held) => (root.open ||= held), () => {});
  return () => views.forEach((view) => view.remove());
}

export default { render };
