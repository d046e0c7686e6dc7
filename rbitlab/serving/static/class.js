// In a class, sends what the browser keeps until the server has all of it, from whichever page is open.
// A parcel holds a whole state and not a change, so it can be sent any number of times.
import { askServer, CLASS, classId, followKept, keptNames, keptWork, nameBox, OFFERED, readKept, receiptFor, RECEIPTS, SEAT, student, STUDENT, writeKept } from "./common.js";

const ROUND_MS = 2000;
const GRACE_MS = 10_000;
const MOST_BYTES = 1e6;
const MOST_BYTES_WHILE_LEAVING = 30_000; // Browsers allow 64 kB for all such requests together.
const REFUSALS = [400, 413]; // Sending the same again would not help.

/** Each has a `name`, and a `stamp` that changes with its content. */
function* parcels() {
  const signed = (answers) => ({ format: "rbitlab-answers", version: 1, ...student(), answers });
  const { named } = readKept(STUDENT) ?? {};
  if (named) yield { name: "name", stamp: named, path: "class/answers", body: () => signed([]) };
  for (const { page, records } of keptWork()) {
    const answers = records.filter((record) => record.text || record.at);
    const stamp = answers.reduce((sum, record) => sum + record.at, 0);
    if (answers.length) yield { name: page, stamp, path: "class/answers", body: () => signed(answers) };
  }
  const seat = readKept(SEAT);
  if (seat?.group) yield { name: "seat", stamp: seat.id + seat.group, path: "class/seat", body: () => seat };
  for (const entry of keptNames(OFFERED)) {
    const { table, at, class: offeredTo } = readKept(entry);
    if (offeredTo === classId()) yield { name: entry.slice(OFFERED.length), stamp: at, path: "class/trials", body: () => ({ table }), entry };
  }
}

const isUnsent = ({ name, stamp }) => receiptFor(name)?.stamp !== stamp;

/** Resolves to the server's reason for refusing the parcel, or to "". Rejects if it is worth another try. */
async function post({ path, body }) {
  const content = new Blob([JSON.stringify(body())]);
  if (content.size > MOST_BYTES) return "It is larger than 1 MB.";
  try {
    await askServer(path, { method: "POST", body: content, keepalive: content.size < MOST_BYTES_WHILE_LEAVING });
    return "";
  } catch (error) {
    if (REFUSALS.includes(error.status)) return error.message;
    throw error;
  }
}

async function deliver(parcel) {
  const refusal = await post(parcel);
  writeKept(RECEIPTS, { ...readKept(RECEIPTS), [`${classId()}/${parcel.name}`]: { stamp: parcel.stamp, refusal } });
  if (parcel.entry) writeKept(parcel.entry, null);
}

let trouble = null; // {since, message}

async function exchange() {
  const current = await askServer("class/state");
  // Nothing goes to a class that this page has not told the student about.
  if (current.id !== classId()) throw Object.assign(new Error("The server now runs another class. Reload to join it."), { status: 409 });
  if (JSON.stringify(current) !== JSON.stringify(readKept(CLASS))) writeKept(CLASS, current);
  for (const parcel of [...parcels()].filter(isUnsent)) await deliver(parcel);
}

const strip = document.querySelector(".site-class");
const status = strip.querySelector("[role=status]");
status.before(nameBox());
// Only on arrival, as the box must not fold away while a name is typed into it.
strip.toggleAttribute("data-named", Boolean(readKept(STUDENT)?.name));

function showStatus() {
  const all = [...parcels()].filter(({ name }) => name !== "seat");
  const refusal = all.map(({ name }) => receiptFor(name)?.refusal).find(Boolean);
  const stuck = trouble && performance.now() - trouble.since > GRACE_MS;
  const [state, text] = all.some(isUnsent) ? (stuck ? ["stuck", `Not sent yet. ${trouble.message}`] : ["sending", "Sending…"])
    : refusal ? ["stuck", `Not taken. ${refusal} Download your answers, and hand in the file.`]
    : all.length ? ["sent", "All sent"]
    : ["", ""];
  strip.dataset.state = state;
  if (status.textContent !== text) status.textContent = text;
}
followKept(showStatus);

// A tab that is being closed has no time for another round.
addEventListener("pagehide", () => {
  if (!trouble) for (const parcel of [...parcels()].filter(isUnsent)) post(parcel).catch(() => {});
});

async function keepSending() {
  try {
    if (!document.hidden || [...parcels()].some(isUnsent)) await exchange();
    trouble = null;
  } catch (error) {
    trouble = { since: trouble?.since ?? performance.now(), message: error.status ? error.message : "This page keeps trying." };
  }
  showStatus();
  setTimeout(keepSending, ROUND_MS);
}
keepSending();
