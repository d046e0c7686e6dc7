// Shows the widgets, keeps <html data-state> at "loading", "live" or "lost", and stops the kernel on leaving.
(async () => {
  const root = document.documentElement;
  let kernel;
  let leaving = false;

  function show(state) {
    if (leaving) return;
    root.dataset.state = state;
    document.querySelector(".site-lost").hidden = state !== "lost";
  }

  // Voila stops the kernel on beforeunload, which phones skip, and only once its own scripts have run.
  addEventListener("beforeunload", () => {
    leaving = true;
    setTimeout(() => { leaving = false; if (kernel) show("lost"); }, 5000); // the visitor stayed after all
  });
  addEventListener("pagehide", () => {
    const config = document.getElementById("jupyter-config-data");
    if (!config || kernel?.isDisposed) return;
    const { baseUrl, kernelId } = JSON.parse(config.textContent);
    const _xsrf = document.cookie.match(/\b_xsrf=([^;]*)/)?.[1] ?? "";
    navigator.sendBeacon(`${baseUrl}voila/api/shutdown/${kernelId}`, new URLSearchParams({ _xsrf }));
  });
  addEventListener("error", ({ target }) => target.tagName === "SCRIPT" && show("lost"), true);
  addEventListener("pageshow", (event) => event.persisted && location.reload());

  // Voila announces its start with no event.
  while (!window.jupyterapp) await new Promise((resolve) => setTimeout(resolve, 30));
  const manager = window.jupyterapp.widgetManager;
  kernel = manager?.kernel;
  if (!kernel) return show("lost");

  // Voila would ask for each widget at once, and give up on any whose state takes about 2 s to arrive.
  function showWidgets() {
    const type = "application/vnd.jupyter.widget-view+json";
    for (const holder of document.querySelectorAll("[data-widget]:empty")) {
      const renderer = manager.rendermime.createRenderer(type);
      renderer.addClass("jp-OutputArea-output");
      renderer.constructor.attach(renderer, holder);
      renderer.renderModel({ data: { [type]: { model_id: holder.dataset.widget } } });
    }
  }

  let dead = false;
  function update() {
    dead ||= ["dead", "restarting", "autorestarting"].includes(kernel.status);
    if (manager.restoredStatus) showWidgets();
    const connected = kernel.connectionStatus === "connected";
    if (dead || kernel.connectionStatus === "disconnected") show("lost");
    else if (connected && manager.restoredStatus) show("live");
    else if (!connected && root.dataset.state === "live") show("lost");
  }
  for (const signal of [kernel.statusChanged, kernel.connectionStatusChanged, manager.restored]) signal.connect(update);
  update();
})();
