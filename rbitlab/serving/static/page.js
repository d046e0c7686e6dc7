// Shows the widgets, keeps <html data-state> at "loading", "live" or "lost", and stops the kernel on leaving.
import { xsrfToken } from "./common.js";
import { watchConnection } from "./connection.js";

const config = () => JSON.parse(document.getElementById("jupyter-config-data")?.textContent || "{}");
const connection = watchConnection(() => config().kernelId);
let kernel;

// Voila stops the kernel on beforeunload, which phones skip, and only once its own scripts have run.
addEventListener("pagehide", () => {
  const { baseUrl, kernelId } = config();
  if (!kernelId || kernel?.isDisposed) return;
  navigator.sendBeacon(`${baseUrl}voila/api/shutdown/${kernelId}`, new URLSearchParams({ _xsrf: xsrfToken() }));
});
addEventListener("pageshow", (event) => event.persisted && location.reload());

// Voila would ask for each widget at once, and give up on any whose state takes about 2 s to arrive.
function showWidgets(manager) {
  const type = "application/vnd.jupyter.widget-view+json";
  for (const holder of document.querySelectorAll("[data-widget]:empty")) {
    const renderer = manager.rendermime.createRenderer(type);
    renderer.addClass("jp-OutputArea-output");
    renderer.constructor.attach(renderer, holder);
    renderer.renderModel({ data: { [type]: { model_id: holder.dataset.widget } } });
  }
}

// Voila announces its start with no event.
while (!window.jupyterapp) await new Promise((resolve) => setTimeout(resolve, 30));
const manager = window.jupyterapp.widgetManager;
kernel = manager?.kernel;

function update() {
  if (!manager.restoredStatus) return;
  showWidgets(manager);
  connection.start(kernel);
}
if (kernel) {
  manager.restored.connect(update);
  update();
} else {
  connection.fail();
}
