// Each control makes {element, show(value)} from its spec, and calls set(value) when the user changes it.

const HANDLE_PX = 24, LANE_PX = 72;
const HALF_A_PHONE = 16; // letters
const rounded = (value, digits = 3) => Number(value.toPrecision(digits));
const clamp = (value, { low, high }) => Math.min(high, Math.max(low, value));

function spoken(seconds) {
  const [unit, size] = [["day", 86400], ["hour", 3600], ["minute", 60]].find(([, s]) => seconds >= s) ?? ["second", 1];
  return (seconds / size).toLocaleString("en", { style: "unit", unit, maximumSignificantDigits: 2 });
}

function labelled(spec, input, ...rest) {
  input.id = uniqueId();
  return h("div", { class: `rb-control rb-${spec.kind}` }, h("label", { for: input.id }, spec.label), ...rest);
}

/** Shows a value without wiping what the user is in the middle of typing. */
function typed(input, set) {
  let editing = false;
  input.addEventListener("input", () => (editing = true));
  input.addEventListener("blur", () => (editing = false));
  input.addEventListener("change", () => {
    editing = false;
    set(input.value);
  });
  return (value) => {
    if (!editing) input.value = value;
  };
}

const CONTROLS = {
  Slider(spec, set) {
    const { low, high, log, unit, whole } = spec;
    const stops = whole ? Math.min(100, high - low) : 100;
    const position = (value) => (log ? (stops * Math.log(value / low)) / Math.log(high / low) : value);
    const roundAt = (at) => clamp(rounded(low * (high / low) ** (at / stops), 2), spec);
    const valueAt = (at) => (!log ? at : at === 0 ? low : at === stops ? high : roundAt(at));
    const range = h("input", { type: "range", ...(log ? { min: 0, max: stops } : { min: low, max: high, step: spec.step }) });
    // A value from elsewhere (the default, a preset, the box) takes over its nearest stop, so the track can return to it.
    const adopted = new Map();
    const onTrack = (at) => (whole ? Math.round(valueAt(at)) : valueAt(at));
    const read = () => adopted.get(range.valueAsNumber) ?? onTrack(range.valueAsNumber);
    function moveTo(value) {
      range.value = position(value);
      if (![range.min, range.max].includes(range.value)) adopted.set(range.valueAsNumber, value);
    }
    // The box starts wide enough for the track's values, and never narrows: that would move the track under the pointer.
    let letters = Math.max(...[low, high, log ? rounded(1.1 * low, 2) : rounded(high - spec.step, 7)].map((n) => String(n).length));
    const box = h("input", { type: "text", inputmode: low < 0 ? null : "decimal", "aria-label": `${spec.label}, typed` });
    const inWords = h("span", { class: "rb-unit rb-spoken", hidden: unit !== "s" || high < 120 });
    const showTyped = typed(box, set);
    range.addEventListener("input", () => set(read()));
    const show = (value) => {
      if (!Number.isFinite(value)) return;
      // Several stops of a log slider can round to one value, and the arrow keys must get past them.
      if (read() !== value) moveTo(value);
      showTyped(whole ? value : rounded(value, Math.abs(value) < 100 ? 4 : 7));
      letters = Math.min(12, Math.max(letters, box.value.length));
      box.style.width = `calc(${letters}ch + 8px)`;
      inWords.textContent = unit === "s" && value >= 120 ? spoken(value) : "";
      range.ariaValueText = inWords.textContent || `${box.value} ${unit}`;
      range.style.setProperty("--filled", `${(100 * (range.value - range.min)) / (range.max - range.min)}%`);
    };
    const readout = h("span", { class: "rb-readout" }, box, h("span", { class: "rb-unit" }, unit));
    return { element: labelled(spec, range, inWords, h("div", { class: "rb-row" }, range, readout)), show };
  },

  Seed(spec, set) {
    const box = h("input", { type: "text", inputmode: "numeric" });
    const another = button("New sample", () => set(((parseInt(box.value) || 0) + 1) % (spec.high + 1)));
    return { element: labelled(spec, box, h("div", { class: "rb-row" }, box, another)), show: typed(box, set) };
  },

  Choice(spec, set) {
    const options = spec.options.map((option) => h("option", { value: option }, option));
    const long = spec.options.some((option) => option.length > HALF_A_PHONE);
    const select = h("select", { class: long && "rb-long", onchange: () => set(select.value) }, options);
    return { element: labelled(spec, select, select), show: (value) => (select.value = value) };
  },

  Toggle(spec, set) {
    const box = h("input", { type: "checkbox", onchange: () => set(box.checked) });
    return { element: h("label", { class: "rb-control rb-Toggle" }, box, spec.label), show: (value) => (box.checked = value) };
  },

  Text(spec, set) {
    const box = spec.lines > 1 ? h("textarea", { rows: spec.lines }) : h("input", { type: "text" });
    box.spellcheck = false;
    // Enter adds a line here, so a pause in the typing sends the text.
    let pause;
    if (spec.lines > 1) box.addEventListener("input", () => (clearTimeout(pause), (pause = setTimeout(() => set(box.value), 900))));
    return { element: labelled(spec, box, box), show: typed(box, set) };
  },

  // A widget of ipywidgets talks to the kernel itself, which also moves it.
  Stock(spec, set, { model, complain }) {
    const holder = h("div");
    const view = showWidget(model, spec.widget, holder);
    view.catch(complain);
    const element = h("div", { class: "rb-control rb-Stock", role: "group", "aria-label": spec.label },
      !spec.described && h("span", { class: "rb-unit" }, spec.label), holder);
    return { element, show() {}, remove: () => view.then((shown) => shown.remove()) };
  },

  Times(spec, set, { figure }) {
    const box = h("input", { type: "text" });
    const showTyped = typed(box, set);
    const layer = h("div", { class: "rb-handles" });
    let times = [], view;
    const pixelOf = (time) => view.frame.x_scale.compute(time);

    // A handle stops at its neighbours, so the list stays sorted and the handle keeps its place in it.
    function move(i, pixel) {
      const [left, right] = [pixel, pixel + 1].map((at) => view.frame.x_scale.invert(at));
      const grain = 10 ** Math.floor(Math.log10(right - left));
      const limits = { low: times[i - 1] ?? spec.low, high: times[i + 1] ?? spec.high };
      set(times.with(i, clamp(rounded(Math.round(left / grain) * grain, 10), limits)));
    }
    function handle(i) {
      const label = `${spec.label}: number ${i + 1}`;
      const made = h("div", { role: "slider", tabindex: 0, "aria-label": label, "aria-valuemin": spec.low, "aria-valuemax": spec.high }, i + 1);
      made.addEventListener("pointerdown", (event) => made.setPointerCapture(event.pointerId));
      // WebKit would select the text that the pointer passes over, whatever the styles say.
      made.addEventListener("mousedown", (event) => {
        event.preventDefault();
        made.focus({ preventScroll: true });
      });
      made.addEventListener("pointermove", (event) => {
        if (made.hasPointerCapture(event.pointerId)) move(i, event.clientX - view.el.getBoundingClientRect().left);
      });
      made.addEventListener("keydown", (event) => {
        const pixels = { ArrowLeft: -5, ArrowDown: -5, ArrowRight: 5, ArrowUp: 5, PageDown: -50, PageUp: 50 }[event.key];
        if (!pixels) return;
        event.preventDefault();
        event.stopPropagation();
        move(i, pixelOf(times[i]) + pixels);
      });
      return made;
    }
    function place() {
      if (!view) return;
      while (layer.children.length > times.length) layer.lastChild.remove();
      // A handle that would cover an earlier one takes the first free row.
      const lastInRow = [];
      const rows = times.map(pixelOf).map((pixel) => {
        const row = [...lastInRow, -Infinity].findIndex((last) => pixel - last >= HANDLE_PX);
        lastInRow[row] = pixel;
        return row;
      });
      // The rows lie in a lane between the axis and its numbers, where they hide no data.
      const drop = Math.min(HANDLE_PX, (LANE_PX - HANDLE_PX) / (lastInRow.length - 1));
      view.model.below[0].major_label_standoff = Math.round(HANDLE_PX + drop * (lastInRow.length - 1));
      times.forEach((time, i) => {
        const each = layer.children[i] ?? layer.appendChild(handle(i));
        each.setAttribute("aria-valuenow", time);
        each.ariaValueText = spoken(time);
        Object.assign(each.style, { left: `${pixelOf(time)}px`, top: `${view.frame.bbox.bottom + drop * rows[i]}px` });
      });
    }
    figure(spec.plot).then((found) => {
      view = found.view;
      if (!view) return; // With no plot to drag in, the times are typed.
      found.frame.append(layer);
      view.repainted.connect(place);
      place();
    });

    const add = button("+", () => {
      const edges = [...times, spec.high];
      const gaps = times.map((time, i) => edges[i + 1] - time);
      const i = gaps.indexOf(Math.max(...gaps));
      set(times.toSpliced(i + 1, 0, clamp(Math.round(times[i] + gaps[i] / 2), spec)));
    }, { "aria-label": `${spec.label}: add one` });
    const remove = button("−", () => set(times.slice(0, -1)), { "aria-label": `${spec.label}: remove the last` });
    const show = (value) => {
      if (!Array.isArray(value)) return;
      times = value;
      showTyped(times.map((time) => rounded(time, 7)).join(", "));
      [add.disabled, remove.disabled] = [times.length >= spec.most, times.length <= spec.fewest];
      place();
    };
    const row = h("div", { class: "rb-row" }, box, h("span", { class: "rb-unit" }, "s"), remove, add);
    return { element: labelled(spec, box, row), show, remove: () => layer.remove() };
  },

  Upload(spec, set, { model, complain }) {
    const CHUNK = 2 ** 20; // The server drops a message of 10 MiB without a word.
    const input = h("input", { type: "file", multiple: spec.multiple, accept: spec.accept || null });
    const caption = h("span", { role: "status" });
    const clear = button("Remove", () => set([]));
    let names = [], sending = false;
    function show(value) {
      names = value;
      clear.hidden = !names.length;
      if (sending) return;
      caption.textContent = names.length > 3 ? `${names.length} files` : names.join(", ");
      caption.textContent ||= `Drop ${spec.multiple ? "files or a folder" : "a file"} here, or click to choose. Up to ${spec.max_mb} MB.`;
    }
    async function send(files) {
      if (!files.length || sending) return;
      if (files.length > 1 && !spec.multiple) return complain("Choose one file only.");
      const total = files.reduce((sum, file) => sum + file.size, 0);
      if (total > spec.max_mb * 1e6) return complain(`That is ${rounded(total / 1e6)} MB, and the limit is ${spec.max_mb} MB.`);
      let sent = 0;
      sending = true;
      try {
        for (const [index, file] of files.entries()) {
          for (let offset = 0; offset === 0 || offset < file.size; offset += CHUNK) {
            const data = await file.slice(offset, offset + CHUNK).arrayBuffer();
            await ask(model, "chunk", { name: spec.name, index, offset }, data.byteLength ? data : null);
            caption.textContent = `Sending: ${Math.round((100 * (sent += data.byteLength)) / (total || 1))}%`;
          }
        }
        sending = false;
        set(files.map((file) => file.name));
      } catch (error) {
        sending = false;
        show(names);
        complain(`The upload failed. ${error.message}`);
      }
    }
    input.addEventListener("change", () => send([...input.files]).then(() => (input.value = "")));
    const zone = h("div", { class: "rb-drop", ondragover: (event) => event.preventDefault() }, input, caption, clear);
    zone.addEventListener("drop", (event) => {
      event.preventDefault();
      droppedFiles(event, spec.endings).then(send, (error) => complain(error.message));
    });
    return { element: labelled(spec, input, zone), show };
  },
};
