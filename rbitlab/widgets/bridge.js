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
    // Bokeh would read a condition named "$$x$$" as TeX.
    const { PlainText } = ours.require("models/text/plain_text");
    ours.require("models/text/utils").parse_delimited_string = (text) => new PlainText({ text });
    return ours;
  });
  return globalThis.rbitlabBokeh;
}

/** Bokeh's legends do not wrap, so give each as many columns as its plot has room for. */
function wrapLegend(plot) {
  const legend = plot.model.below.find((part) => part.type === "Legend");
  const widest = Math.max(0, ...legend.items.map((item) => item.label.value.length));
  const room = Math.floor((plot.bbox.width - 70) / (36 + 6.5 * widest));
  legend.ncols = Math.max(1, Math.min(legend.items.length, room));
}

/** Shows the kernel's figures in `holders` and keeps them current. Resolves to their Bokeh views. */
function embedFigures(model, holders, signal, complain) {
  let doc, version;
  const embedded = (async () => {
    const [Bokeh, snapshot] = await Promise.all([loadBokeh(model), ask(model, "document")]);
    doc = Bokeh.require("document").Document.from_json(JSON.parse(snapshot.json));
    version = snapshot.version;
    const views = await Bokeh.embed.add_document_standalone(doc, holders[0], holders);
    signal.addEventListener("abort", () => {
      views.clear();
      Bokeh.documents.splice(Bokeh.documents.indexOf(doc), 1);
    });
    const plots = doc.roots().map((root) => views.get_one(root));
    for (const plot of plots) plot.repainted.connect(() => wrapLegend(plot));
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
