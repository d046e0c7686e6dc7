// The end of a lesson: save the answers as a file, or erase them from a shared computer.

/** In JupyterLab the kernel has the answers, the code exercises among them. */
async function saveNotebook(model) {
  const { lesson } = model.get("spec");
  const answers = Object.entries(await ask(model, "answers"));
  const records = answers.map(([key, answer]) => recordOf(key, lesson, { ...answer, at: Date.now() }));
  saveAnswers([{ title: lesson, records }], lesson);
}

export default {
  render({ model, el }) {
    const removal = new AbortController();
    const problem = h("p", { class: "rb-error", role: "alert" });
    const download = linksWork() ? saveKeptAnswers : () => saveNotebook(model).catch((error) => (problem.textContent = error.message));
    el.append(h("div", { class: "rb", "data-lm-suppress-shortcuts": true },
      h("div", { class: "rb-buttons" },
        !classId() && nameBox(removal.signal), // A class asks for it at the top of the page.
        button("Download my answers", download, { class: "rb-download" }),
        linksWork() && button("Erase my work", eraseWork)),
      linksWork() && h("p", { class: "rb-small" }, "One file holds all your lessons. Your answers stay in this browser until you erase them."),
      problem));
    return () => removal.abort();
  },
};
