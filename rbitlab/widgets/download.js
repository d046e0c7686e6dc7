export default {
  render({ model, el }) {
    const { filename, label } = model.get("spec");
    const problem = h("p", { class: "rb-error", role: "alert" });
    el.append(h("div", { class: "rb" }, downloadButton(model, filename, label, (text) => (problem.textContent = text)), problem));
  },
};
