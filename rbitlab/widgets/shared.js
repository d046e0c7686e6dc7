// Helpers that every widget's script starts with.

/**
 * An element. Strings among the children become text, never markup.
 *
 * Handlers are always added as listeners. A handler that is assigned to a property cancels its event
 * whenever it happens to return false, whereas a listener has to call `preventDefault`.
 */
function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "innerHTML") element.innerHTML = value;
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

const uniqueId = () => `rb-${Math.random().toString(36).slice(2)}`;
const nextTask = () => new Promise((resolve) => setTimeout(resolve));
const button = (text, onclick, attributes = {}) => h("button", { type: "button", onclick, ...attributes }, text);
const fold = (title, ...body) => h("details", {}, h("summary", {}, title), ...body);

/** Calls `on_<name>` in the kernel. Resolves to its answer, or rejects with its message. */
function ask(model, name, args = {}, data = null) {
  const id = uniqueId();
  return new Promise((resolve, reject) => {
    const listen = (message, buffers) => {
      if (message.id !== id) return;
      model.off("msg:custom", listen);
      if (message.error) reject(new Error(message.error));
      else resolve(buffers?.[0] ?? message.answer);
    };
    model.on("msg:custom", listen);
    model.send({ id, ask: name, with: args }, undefined, data ? [data] : []);
  });
}

function save(filename, content) {
  const href = URL.createObjectURL(new Blob([content]));
  h("a", { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The files with one of these `endings` in a folder and its subfolders, each named by its path. */
async function filesInside(folder, endings) {
  const reader = folder.createReader();
  const nextEntries = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  const files = [];
  for (let entries = await nextEntries(); entries.length; entries = await nextEntries()) {
    for (const entry of entries) {
      if (/^(\.|~\$|__)/.test(entry.name)) continue; // hidden, or a program's own
      if (entry.isDirectory) files.push(...(await filesInside(entry, endings)));
      else if (endings.some((ending) => entry.name.toLowerCase().endsWith(ending))) {
        const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
        files.push(new File([file], entry.fullPath.slice(1)));
      }
    }
  }
  return files;
}

/** Resolves to the files of a drop event. A folder gives those inside it that have one of these `endings`. */
async function droppedFiles({ dataTransfer }, endings) {
  async function filesOf(item) {
    const entry = item.webkitGetAsEntry();
    if (!entry?.isDirectory) return [item.getAsFile()];
    const files = await filesInside(entry, endings);
    if (!files.length) throw new Error(`The folder ${entry.name} has no file that ends in ${endings.join(", ")}.`);
    return files;
  }
  const items = [...dataTransfer.items].filter((item) => item.kind === "file");
  return (await Promise.all(items.map(filesOf))).flat();
}

function downloadButton(model, filename, label, complain) {
  const made = button(label, async () => {
    made.ariaBusy = "true";
    complain("");
    await ask(model, "download", { filename }).then((data) => save(filename, data), (e) => complain(e.message));
    made.ariaBusy = "false";
  }, { class: "rb-download" });
  return made;
}

/** Typesets with the MathJax that JupyterLab and Voila bring along. */
function typeset(model, element) {
  if (/\\\(|\\\[|\$\$/.test(element.textContent)) model.widget_manager.rendermime?.latexTypesetter?.typeset(element);
}

// In JupyterLab the address belongs to the whole application, so only Voila keeps settings in it.
const linksWork = () => "voila" in document.body.dataset;

/** Shows another widget inside `holder`. Resolves to its view, which the caller removes. */
async function showWidget(model, id, holder) {
  const manager = model.widget_manager;
  const view = await manager.create_view(await manager.get_model(id));
  holder.append(view.el);
  view.trigger("displayed");
  return view;
}

/** Each "Going deeper" that holds the element, from the nearest outwards. */
function foldsAround(element) {
  const nearest = element.parentElement?.closest(".rb-deeper");
  return nearest ? [nearest, ...foldsAround(nearest)] : [];
}
