// Answers kept in the browser, so that a reload or Back loses none. Each page has one entry:
//   {version: 1, answers: {<exercise's key>: {draft, checked, folds}}}
// `draft` is the text in the box, `checked` the kernel's last feedback, and `folds` the titles of the
// folds around the exercise. In JupyterLab the kernel outlives a reload, so nothing is kept.

const KEPT_VERSION = 1;
const keptName = () => `rbitlab-answers:${location.pathname.split("/").at(-1)}`;

function keptAnswers() {
  try {
    const kept = linksWork() && JSON.parse(localStorage.getItem(keptName()));
    return kept?.version === KEPT_VERSION ? { ...kept.answers } : {};
  } catch {
    return {}; // Storage is blocked, or the entry is damaged.
  }
}

/** Returns whether the browser let it be stored. */
function keepAnswer(key, changes) {
  if (!linksWork()) return true;
  const answers = keptAnswers();
  answers[key] = { ...answers[key], ...changes };
  try {
    localStorage.setItem(keptName(), JSON.stringify({ version: KEPT_VERSION, answers }));
    return true;
  } catch {
    return false;
  }
}
