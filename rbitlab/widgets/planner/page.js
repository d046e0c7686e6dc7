// A choice whose options are buttons. The last is no choice until something else has made it.
CONTROLS.Buttons = (spec, set) => {
  const buttons = spec.options.map((option) => button(option, () => set(option)));
  const row = h("div", { class: "rb-buttons", role: "group", "aria-label": spec.label }, buttons);
  buttons.at(-1).hidden = true;
  const show = (value) =>
    buttons.forEach((each) => {
      each.ariaPressed = each.textContent === value;
      if (each.textContent === value) each.hidden = false;
    });
  return { element: h("div", { class: "rb-control", style: "grid-column: 1 / -1" }, row), show };
};

CONTROLS.Hidden = () => ({ element: h("div", { style: "display: none" }), show() {} });
