// A student's work as a whole: its name, its file, and erasing it. None of it needs a server.

const STUDENT = "rbitlab-student"; // {id, secret, name, named}. The secret never goes into a file.
const ERASED = "rbitlab-erased";

const newStudent = () => ({ id: randomHex(8), secret: randomHex(16), name: "", named: 0 });

function student() {
  if (!readKept(STUDENT)) writeKept(STUDENT, newStudent());
  return readKept(STUDENT);
}

/** An answer as files and the class have it. `docs/classroom.md` describes the fields. */
function recordOf(key, title, { kind = "", prompt = "", draft, checked, solved, missed = [], votes = {}, at = 0 }) {
  // Text in the box that was never checked is what the screen shows, so it comes first.
  const last = !draft?.trim() || draft === checked?.written ? checked : null;
  return {
    key,
    lesson: title,
    kind,
    prompt,
    text: last?.written ?? draft?.trimEnd() ?? "",
    reply: last?.message ?? "",
    attempts: checked?.attempt ?? 0,
    solved: Boolean(solved || checked?.right),
    missed,
    votes,
    at,
  };
}

/**
 * Every lesson opened in this browser. An exercise that has been deleted stays if it was answered.
 * Those that are `due` count as progress: no prediction, and one in a fold only once it is begun.
 */
function keptWork() {
  return keptNames(LESSONS).map((name) => {
    const { title = name.slice(LESSONS.length), visit, answers } = keptLesson(name);
    const inOrder = Object.entries(answers).sort(([, a], [, b]) => a.place - b.place);
    const isCurrent = ({ key }) => answers[key].visit === visit;
    const records = inOrder.map(([key, answer]) => recordOf(key, title, answer)).filter((record) => record.at || record.text || isCurrent(record));
    const isDue = (record) => isCurrent(record) && record.kind !== "Prediction" && (record.text || !answers[record.key].optional);
    return { page: name.slice(LESSONS.length), title, records, due: records.filter(isDue) };
  });
}

const isBegun = (lesson) => lesson.records.some((record) => record.text);

/** Fenced, so that whatever a student writes stays text. */
function quoted(text) {
  const longestRun = Math.max(2, ...(text.match(/`+/g) ?? []).map((run) => run.length));
  const fence = "`".repeat(longestRun + 1);
  return `${fence}\n${text.trimEnd()}\n${fence}`;
}

function inMarkdown({ kind, prompt, text, reply, attempts }) {
  const outcome = reply ? `Attempt ${attempts}: ${reply}` : "Typed, but not checked.";
  return [`### ${kind}`, prompt, ...(text ? [quoted(text), outcome] : ["Not answered."])];
}

/** Markdown for a reader. Its last line has the same answers as data, for the instructor's page. */
function answersFile(lessons) {
  const { id, name, named } = student();
  const answers = lessons.flatMap((lesson) => lesson.records).filter((record) => record.text);
  const data = JSON.stringify({ format: "rbitlab-answers", version: 1, id, name, named, answers });
  return `${[
    name ? `# Answers of ${name.replace(/[\\`*_<>[\]&$#~]/g, "\\$&")}` : "# My answers",
    ...lessons.flatMap(({ title, records }) => [`## ${title}`, ...records.flatMap(inMarkdown)]),
    `<!-- ${data.replaceAll(">", "\\u003e")} -->`,
  ].join("\n\n")}\n`;
}

function saveAnswers(lessons, ...about) {
  const words = student().name.match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["my"];
  save(`${[...words, ...about, "answers"].join("-")}.md`, answersFile(lessons));
}

const saveKeptAnswers = () => saveAnswers(keptWork().filter((lesson) => isBegun(lesson) || LESSONS + lesson.page === thisLesson()));

function nameBox(signal) {
  const box = h("input", { type: "text", maxlength: 80, autocomplete: "off", spellcheck: "false" });
  box.addEventListener("input", () => {
    const known = readKept(STUDENT) ?? newStudent();
    writeKept(STUDENT, { ...known, name: box.value.trim(), named: after(known.named) });
  });
  followKept(() => {
    const name = readKept(STUDENT)?.name ?? "";
    if (name !== box.value.trim()) box.value = name;
  }, signal);
  return h("label", { class: "rb-name" }, "Your name ", box);
}

function eraseWork() {
  const question = "Erase your name, your answers to every lesson and your experiment from this browser? Download them first if you need them.";
  const sent = classId() ? " What has reached your instructor stays there, and anything still waiting is not sent." : "";
  if (!confirm(question + sent)) return;
  for (const name of keptNames("rbitlab")) writeKept(name, null);
  writeKept(ERASED, Date.now()); // Other tabs still show the answers, and reload when they see this.
  location.reload();
}
