// What the browser keeps for a student, so that a reload, Back or a dead server loses nothing.

// Where storage is blocked or full, values last as long as the page. Every widget's script shares them.
const unstored = (window.rbitlabUnstored ??= new Map());

function readKept(name) {
  try {
    return JSON.parse(unstored.get(name) ?? localStorage.getItem(name));
  } catch {
    return null; // Storage is blocked, or the entry is damaged.
  }
}

/** Null erases the entry. Returns whether the browser let it be stored. */
function writeKept(name, value) {
  try {
    if (value) localStorage.setItem(name, JSON.stringify(value));
    else localStorage.removeItem(name);
    unstored.delete(name);
  } catch {
    unstored.set(name, JSON.stringify(value));
  }
  dispatchEvent(new Event("rbitlab-kept"));
  return !unstored.has(name);
}

function keptNames(prefix) {
  const names = new Set(unstored.keys());
  try {
    for (const name of Object.keys(localStorage)) names.add(name);
  } catch {
    // Storage is blocked.
  }
  return [...names].filter((name) => name.startsWith(prefix) && readKept(name)).sort();
}

/** Calls `action` now, and after any change: by this page, by another tab, or while Back had this page put away. */
function followKept(action, signal) {
  for (const type of ["rbitlab-kept", "storage", "pageshow"]) addEventListener(type, () => action(), { signal });
  action();
}

// Each lesson has one entry, {version: 1, title, visit, answers: {<exercise's key>: answer}}. An answer has:
//   kind, prompt, place   the exercise, and where it stands on the page
//   optional              whether it stands in a fold
//   visit                 when it was last on the page, which tells a deleted exercise from a current one
//   draft, waiting        the text in the box or the chosen option, and whether the kernel owes it a check
//   checked               the kernel's last feedback
//   solved, missed        whether it was ever right, and the named mistakes that were made
//   votes                 a prediction's option, by round
//   folds, at             the titles of the folds around it, and when it last changed
// In JupyterLab the kernel outlives a reload, so no answers are kept.

const LESSONS = "rbitlab-answers:";
const KEPT_VERSION = 1;
const thisLesson = () => LESSONS + location.pathname.split("/").at(-1);

function keptLesson(name) {
  const lesson = readKept(name);
  return lesson?.version === KEPT_VERSION && lesson.answers ? lesson : { answers: {} };
}

const keptAnswers = () => (linksWork() ? keptLesson(thisLesson()).answers : {});

/** Returns whether the browser let it be stored. */
function keepAnswer(key, changes) {
  if (!linksWork()) return true;
  const { answers, visit: latest = 0 } = keptLesson(thisLesson());
  const visit = Math.max(latest, Math.round(performance.timeOrigin)); // An older tab joins the latest visit.
  answers[key] = { ...answers[key], ...changes, visit };
  const title = document.title.replace(/ · rbitlab$/, "");
  return writeKept(thisLesson(), { version: KEPT_VERSION, title, visit, answers });
}

/** The time of a change, in ms. It is later than the one before, even if the clock was put back. */
const after = (earlier = 0) => Math.max(Date.now(), earlier + 1);

const randomHex = (bytes) =>
  Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (byte) => byte.toString(16).padStart(2, "0")).join("");
