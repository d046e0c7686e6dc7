// A choice whose options are buttons.
CONTROLS.Buttons = (spec, set) => {
  const buttons = spec.options.map((option) => button(option, () => set(option)));
  const row = h("div", { class: "rb-buttons", role: "group", "aria-label": spec.label }, buttons);
  const show = (value) =>
    buttons.forEach((each) => {
      each.ariaPressed = each.textContent === value;
    });
  return { element: h("div", { class: "rb-control", style: "grid-column: 1 / -1" }, row), show };
};
