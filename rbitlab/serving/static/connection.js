// Brings a page back after a lost connection: to its own kernel if that still runs, or else by reloading.
import { askServer, saveKeptAnswers, unstored } from "./common.js";
import { reloadInPlace, reloadsLately } from "./place.js";

const CALM_MS = 5000; // between looks at the server while all is well
const WORRIED_MS = 1000;
const GRACE_MS = 10_000; // A shorter break raises no alarm.
const RECONNECT_MS = 4000;
const LEAVING_MS = 30_000;
const TYPING_MS = 3000;
const MOST_RELOADS = 3;

/** Why only the visitor may decide on a reload, if that is so. */
function costOfReloading() {
  if (unstored.size) return "This browser does not keep your answers, so download them before you reload.";
  if (document.querySelector(".rb-drop button:not([hidden])")) return "Reload to go on, and then choose your files again.";
  if (reloadsLately() >= MOST_RELOADS) return "This page has stopped several times in a row. Reload to try once more.";
  return "";
}

/** Calls `onLost` if a message that was on its way when the socket broke gets no answer. */
function watchMessages(kernel, onLost) {
  const unanswered = new Set();
  kernel.anyMessage.connect((_, { msg, direction }) => {
    if (direction === "send" && msg.header.msg_type === "comm_msg") unanswered.add(msg.header.msg_id);
    else if (direction === "recv") unanswered.delete(msg.parent_header.msg_id);
  });
  kernel.connectionStatusChanged.connect((_, status) => {
    if (status !== "connected") return;
    const doubtful = [...unanswered];
    setTimeout(() => doubtful.some((id) => unanswered.has(id)) && onLost(), CALM_MS);
  });
}

export function watchConnection(kernelId) {
  const root = document.documentElement;
  const banner = document.querySelector(".site-lost");
  const [advice, reload, download] = [".site-advice", ".site-reload", ".site-save"].map((name) => banner.querySelector(name));
  reload.addEventListener("click", reloadInPlace);
  download.addEventListener("click", saveKeptAnswers);

  let kernel, timer, troubleSince = null, broken = false, looking = false;
  const last = { reconnect: -Infinity, leaving: -Infinity, typing: -Infinity };
  const since = (moment) => performance.now() - moment;

  function show(state, text = "", canReload = false) {
    root.dataset.state = state;
    banner.hidden = state !== "lost";
    if (advice.textContent !== text) advice.textContent = text;
    reload.hidden = !canReload;
    download.hidden = !document.querySelector(".rb-exercise");
  }

  function wait(text) {
    troubleSince ??= performance.now();
    if (broken || since(troubleSince) > GRACE_MS) show("lost", text);
  }

  function startAfresh(server) {
    broken = true;
    if (!server.seats) return wait("Every seat on the server is taken. The page will come back when one is free.");
    const cost = costOfReloading();
    if (cost) return show("lost", cost, true);
    // Trials are timed, so the page stays as it is until they pause.
    if (document.querySelector("dialog[open]") || since(last.typing) < TYPING_MS) return wait("The page is about to reload.");
    reloadInPlace();
  }

  function actOn(server) {
    const id = kernelId();
    const cutShort = !id && document.readyState !== "loading";
    if (broken || cutShort || server.running === false || kernel?.isDisposed) return startAfresh(server);
    if (!kernel) {
      troubleSince = null;
      return show("loading");
    }
    // After a closed lid, the browser may still believe in a socket that the server gave up long ago.
    if (server.connected && kernel.connectionStatus === "connected") {
      troubleSince = null;
      return show("live");
    }
    if (since(last.reconnect) > RECONNECT_MS) {
      last.reconnect = performance.now();
      kernel.reconnect().catch(() => {}); // The next look tries again.
    }
    wait("Connecting again…");
  }

  async function look() {
    if (looking) return;
    looking = true;
    clearTimeout(timer);
    const before = kernel?.connectionStatus;
    const asked = performance.now();
    const server = document.hidden ? null : await askServer(`status?kernel=${kernelId() ?? ""}`).catch((error) => error);
    // Neither an answer that is out of date, nor the end of the kernel that leaving brings, is trouble.
    const outdated = before !== kernel?.connectionStatus;
    if (server && !outdated && since(last.leaving) > LEAVING_MS) {
      if (server instanceof Error) {
        troubleSince ??= asked; // A silent network takes seconds to fail.
        wait(server.status === 403 ? server.message : "Your work is kept in this browser, and the page will come back by itself.");
      } else {
        actOn(server);
      }
    }
    looking = false;
    timer = setTimeout(look, troubleSince === null && !broken && !outdated ? CALM_MS : WORRIED_MS);
  }

  function fail() {
    broken = true;
    look();
  }

  addEventListener("beforeunload", () => (last.leaving = performance.now()));
  addEventListener("input", () => (last.typing = performance.now()));
  addEventListener("error", ({ target }) => target.tagName === "SCRIPT" && fail(), true);
  addEventListener("online", look);
  document.addEventListener("visibilitychange", () => {
    if (!broken && banner.hidden) troubleSince = null; // Time out of sight does not count.
    look();
  });
  timer = setTimeout(look, CALM_MS);

  return {
    fail,
    /** Called once the widgets are on the page. */
    start(connected) {
      if (kernel) return;
      kernel = connected;
      kernel.connectionStatusChanged.connect(() => look());
      kernel.statusChanged.connect((_, status) => ["dead", "restarting", "autorestarting"].includes(status) && fail());
      watchMessages(kernel, fail);
      show("live");
    },
  };
}
