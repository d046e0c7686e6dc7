// The instructor's page. The server writes each view, and this asks for the one on show every second.
import { askServer, droppedFiles, h } from "./common.js";

const REFRESH_MS = 1000;
const GRACE_MS = 10_000;
const [lesson, count, alarm, chooser, taken, refused] = ["lesson", "count", "alarm", "upload", "taken", "refused"]
  .map((id) => document.getElementById(id));
const tabs = [...document.querySelectorAll(".class-bar nav a")];
const currentView = () => (tabs.find((tab) => tab.hash === location.hash) ?? tabs[0]).hash.slice(1);

// Until the address names a lesson, the server shows the one that the class is on.
const chosenLesson = () => new URLSearchParams(location.search).get("lesson") ?? "";
const stayOnLesson = () => history.replaceState(null, "", `?lesson=${encodeURIComponent(lesson.value)}${location.hash}`);

const loadScript = (name) => new Promise((onload, onerror) =>
  document.head.append(h("script", { src: `${document.documentElement.dataset.home}instructor/${name}`, onload, onerror })));
let mathJax;

/** With the MathJax that Bokeh brings, which is fetched only for a prompt that needs it. */
async function typeset(part) {
  const formulas = part.querySelectorAll(".math");
  if (!formulas.length) return;
  mathJax ??= loadScript("bokeh.min.js").then(() => loadScript("bokeh-mathjax.min.js"));
  await mathJax;
  const { tex2svg } = Bokeh.require("models/text/mathjax/index");
  for (const element of formulas) {
    const latex = element.textContent.slice(2, -2);
    Object.assign(element, { role: "img", ariaLabel: latex });
    element.replaceChildren(tex2svg(latex, { display: false }));
    element.firstChild.ariaHidden = "true";
  }
}

const sources = new WeakMap();

/** Replaces only the parts that changed, so that a click, the focus and an open fold all survive. */
function patch(holder, html) {
  const parts = [...h("template", { innerHTML: html }).content.children];
  const old = [...holder.children];
  parts.forEach((part, i) => {
    const source = part.outerHTML;
    if (sources.get(old[i]) === source) return;
    const hadFocus = old[i]?.contains(document.activeElement);
    if (old[i]?.open && old[i].dataset.key === part.dataset.key) part.open = true;
    sources.set(part, source);
    if (old[i]) old[i].replaceWith(part);
    else holder.append(part);
    if (hadFocus) part.querySelector("button, summary")?.focus();
    typeset(part).catch(() => (mathJax = null)); // The formula stays as its source.
  });
  for (const spare of old.slice(parts.length)) spare.remove();
}

let chosenPoll = "";

/** The projector has room for one prediction: the one that was chosen, or else the lesson's first. */
function showOnePoll() {
  const parts = [...document.querySelectorAll("[data-poll]")];
  const shown = parts.find((part) => part.dataset.poll === chosenPoll) ?? parts[0];
  for (const part of parts) part.hidden = part.dataset.poll !== shown.dataset.poll;
}

let timer, latest = 0, lastContact = performance.now(), refusal = "";

function sound(text) {
  if (alarm.textContent !== text) alarm.textContent = text;
}

async function refresh() {
  clearTimeout(timer);
  const [turn, view] = [++latest, currentView()];
  const reply = await askServer(`instructor/view/${view}?lesson=${encodeURIComponent(chosenLesson())}`).catch((error) => error);
  if (turn !== latest) return;
  timer = setTimeout(refresh, REFRESH_MS);
  if (reply instanceof Error) {
    const lost = "Connection lost. What you see may be out of date. The page will come back by itself.";
    if (performance.now() - lastContact > GRACE_MS) sound(reply.status ? reply.message : lost);
    return;
  }
  lastContact = performance.now();
  count.textContent = reply.count;
  if (lesson.value !== reply.lesson) lesson.value = reply.lesson;
  sound(reply.alarm ? `${reply.alarm} The students' browsers keep their work, and keep trying.` : refusal);
  const holder = document.querySelector(`[data-view=${view}] [data-live]`);
  if (holder) patch(holder, reply.html);
  showOnePoll();
}

function showView() {
  const view = currentView();
  for (const section of document.querySelectorAll("[data-view]")) section.hidden = section.dataset.view !== view;
  for (const tab of tabs) tab.ariaCurrent = tab.hash === `#${view}` ? "page" : null;
  lesson.hidden = !["votes", "progress"].includes(view);
  refusal = "";
  refresh();
}

async function order(path, options) {
  refusal = await askServer(path, options).then(() => "", (error) => `That was not done. ${error.message}`);
  sound(refusal);
  refresh();
}

async function upload(files) {
  const outcomes = { new: 0, known: 0 };
  const reasons = [];
  for (const [i, file] of files.entries()) {
    taken.textContent = `Reading file ${i + 1} of ${files.length}…`;
    try {
      if (file.size > 1e6) throw new Error("It is larger than 1 MB, so it is not a student's file.");
      const reply = await askServer("instructor/files", { method: "POST", body: file });
      outcomes[reply.new ? "new" : "known"] += 1;
    } catch (error) {
      reasons.push(h("li", {}, h("strong", {}, file.name), `: ${error.message}`));
    }
  }
  taken.textContent = `${outcomes.new} added, ${outcomes.known} already here, ${reasons.length} refused.`;
  // A file is named after its student, so the names stay folded on the projector.
  Object.assign(refused, { hidden: !reasons.length, open: false });
  refused.querySelector("ul").replaceChildren(...reasons);
  refresh();
}

addEventListener("hashchange", showView);
lesson.addEventListener("change", () => {
  stayOnLesson();
  for (const holder of document.querySelectorAll(":is([data-view=votes], [data-view=progress]) [data-live]")) holder.replaceChildren();
  refresh();
});
document.addEventListener("click", ({ target }) => {
  const { key, stage, nextPoll } = target.dataset;
  if (!stage && !nextPoll) return;
  stayOnLesson(); // Students who work ahead must not take a vote off the projector.
  if (stage) return order("instructor/stage", { method: "POST", body: { key, stage: Number(stage) } });
  chosenPoll = nextPoll;
  showOnePoll();
  document.querySelector(`[data-poll="${nextPoll}"] [data-next-poll]`).focus();
});
chooser.addEventListener("change", ({ target }) => upload([...target.files]).then(() => (target.value = "")));
// Left to itself, the browser would open a file that misses the box, and show a student's name to the room.
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  if (!event.dataTransfer.files.length) return;
  location.hash = "files";
  droppedFiles(event, chooser.accept.split(",")).then(upload, (error) => (taken.textContent = error.message));
});
document.getElementById("forget")?.addEventListener("click", () => {
  if (!confirm("Forget every file that was added?")) return;
  taken.textContent = "";
  order("instructor/files", { method: "DELETE" });
});

const addresses = [...document.querySelectorAll(".class-join")];
addresses.forEach((address, i) => address.querySelector("button")?.addEventListener("click", () => {
  const next = addresses[(i + 1) % addresses.length];
  address.hidden = true;
  next.hidden = false;
  next.querySelector("button").focus();
}));

showView();
