// The end of a lesson: save the answers as a file, or erase them from a shared computer.

function erase() {
  if (!confirm("Erase your answers to this lesson from this browser?")) return;
  if (Object.keys(keptAnswers()).length) localStorage.removeItem(keptName());
  location.reload();
}

export default {
  render({ model, el }) {
    const { filename, label } = model.get("spec");
    const problem = h("p", { class: "rb-error", role: "alert" });
    const download = downloadButton(model, filename, label, (text) => (problem.textContent = text));
    el.append(h("div", { class: "rb" },
      h("div", { class: "rb-buttons" }, download, linksWork() && button("Erase my answers", erase)),
      linksWork() && h("p", { class: "rb-small" }, "Your answers stay in this browser until you erase them."),
      problem));
  },
};
