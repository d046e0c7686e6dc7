// The student's progress on each lesson's card, and their work as a whole.
import { button, classId, eraseWork, followKept, h, isBegun, keptNames, keptWork, linkedGroup, nameBox, readKept, saveKeptAnswers, STUDENT, takeSeat } from "./common.js";

const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

/** Words count as done once they are compared with the model answer. */
function progressOf({ due: exercises }) {
  const done = exercises.filter((record) => record.solved).length;
  const finished = done === exercises.length;
  return h("p", { class: "site-progress", "data-finished": finished },
    h("progress", { max: exercises.length, value: done, "aria-hidden": "true" }),
    `${done} of ${count(exercises.length, "exercise")} done`);
}

const panel = document.getElementById("work");
const summary = panel.querySelector("p");
const download = button("Download my answers", saveKeptAnswers);
panel.append(h("div", {}, !classId() && nameBox(), download, button("Erase my work", eraseWork)));

followKept(() => {
  const begun = keptWork().filter(isBegun);
  for (const card of document.querySelectorAll(".site-cards a")) {
    const lesson = begun.find(({ page }) => card.pathname.endsWith(`/${page}`));
    card.querySelector(".site-progress")?.remove();
    if (lesson) card.querySelector("div").append(progressOf(lesson));
  }
  const held = [
    readKept(STUDENT)?.name && "your name",
    begun.length && `your answers to ${count(begun.length, "lesson")}`,
    keptNames("rbitlab.experiment").length && "your experiment",
  ].filter(Boolean);
  summary.textContent = `This browser keeps ${new Intl.ListFormat("en-GB").format(held)}. On a shared computer, erase your work before you leave.`;
  download.hidden = !begun.length;
  panel.hidden &&= !held.length; // Once shown it stays, so that emptying the name does not take its box away.
  summary.hidden = !held.length;
});

if (linkedGroup()) takeSeat(linkedGroup());
