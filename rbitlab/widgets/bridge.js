// The browser's end of the Bokeh bridge. It uses BokehJS internals, so Bokeh's minor version is pinned.

function loadBokeh(model) {
  globalThis.rbitlabBokeh ??= ask(model, "bokehjs").then(async (zipped) => {
    const code = await new Response(new Blob([zipped]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
    const others = globalThis.Bokeh;
    delete globalThis.Bokeh;
    document.head.append(h("script", {}, code));
    const ours = globalThis.Bokeh;
    globalThis.Bokeh = others ?? ours;
    ours.set_log_level("warn");
    // Bokeh would look in the CSS for every colour and font, which slows each repaint by a fifth.
    ours.require("core/visuals/visual").VisualProperties.prototype._get_css_value = () => "";
    return ours;
  });
  return globalThis.rbitlabBokeh;
}

/** Bokeh wraps no text, so the legend's columns, the title and the x axis's names follow the plot's width. */
function fitText({ model, bbox }, height) {
  const room = bbox.width - 75, letter = 6.5;
  const widest = (texts) => letter * Math.max(0, ...texts.flatMap((text) => text.split("\n")).map((line) => line.length));
  const [axis, legend] = [model.below[0], model.below.find((part) => part.type === "Legend")];
  const columns = Math.floor(room / (36 + widest(legend.items.map((item) => item.label.value))));
  legend.ncols = Math.max(1, Math.min(legend.items.length, columns));
  model.height = height + 20 * Math.max(0, Math.ceil(legend.items.length / legend.ncols) - 1);
  model.title.text_font_size = `${Math.max(10, Math.min(14, Math.floor((11 * room) / widest([model.title.text]))))}px`;
  if (axis.major_label_policy.type !== "AllLabels") return;
  const { args } = axis.formatter, names = args.names ?? args.get("names");
  axis.major_label_orientation = (widest(names) + 8) * names.length > room ? 0.6 : "horizontal";
}

/** Draws a document's figures, one in each holder. Resolves to Bokeh's views, and those of the figures. */
async function showDocument(Bokeh, doc, holders) {
  const views = await Bokeh.embed.add_document_standalone(doc, holders[0], holders);
  const plots = doc.roots().map((root) => views.get_one(root));
  for (const plot of plots) {
    const { height } = plot.model;
    plot.repainted.connect(() => fitText(plot, height));
  }
  return { views, plots };
}

/** Shows the kernel's figures in `holders` and keeps them current. Resolves to their Bokeh views. */
function embedFigures(model, holders, signal, complain) {
  let doc, version;
  const embedded = (async () => {
    const [Bokeh, snapshot] = await Promise.all([loadBokeh(model), ask(model, "document")]);
    doc = Bokeh.require("document").Document.from_json(JSON.parse(snapshot.json));
    version = snapshot.version;
    const { views, plots } = await showDocument(Bokeh, doc, holders);
    signal.addEventListener("abort", () => {
      views.clear();
      Bokeh.documents.splice(Bokeh.documents.indexOf(doc), 1);
    });
    return plots;
  })();

  let applied = embedded;
  const onPatch = (message, buffers) => {
    if (!message.patch) return;
    const bytes = buffers.map((view) => view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength));
    applied = applied.then(async () => {
      if (message.version <= version) return;
      doc.apply_json_patch(JSON.parse(message.patch), new Map(message.ids.map((id, i) => [id, bytes[i]])));
      // New renderers need their views before the next patch. Bokeh's own `ready` can wait for ever.
      await nextTask();
    }).catch(complain);
  };
  model.on("msg:custom", onPatch);
  signal.addEventListener("abort", () => model.off("msg:custom", onPatch));
  return embedded;
}
