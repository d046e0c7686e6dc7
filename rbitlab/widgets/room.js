// Talking to the server past the kernel, and what the browser keeps about its class.

const CLASS = "rbitlab-class"; // {id, stages: {<prediction's key>: 0 to 3}}, as the server last gave it
const RECEIPTS = "rbitlab-receipts"; // {<class's id>/<parcel's name>: {stamp, refusal}}
const SEAT = "rbitlab-seat"; // {id, group}: a place in the experiment, which is not tied to a name
const OFFERED = "rbitlab-offered:"; // with a run's id: {class, table}, until the server has it

/** The id of the class that this page belongs to, if it does. */
const classId = () => document.documentElement.dataset.class;

/** Resolves to the server's JSON. An error has the HTTP `status`, which is 0 if rbitlab did not answer. */
async function askServer(path, { method = "GET", body, patience = 8000, keepalive = false } = {}) {
  const failure = (status, message) => Object.assign(new Error(message), { status });
  const unreachable = failure(0, "The server cannot be reached.");
  const response = await fetch(document.documentElement.dataset.home + path, {
    method,
    body: body instanceof Blob ? body : body && JSON.stringify(body),
    headers: { "X-XSRFToken": xsrfToken() },
    cache: "no-store",
    redirect: "manual", // Only a login page redirects.
    signal: AbortSignal.timeout(patience),
    keepalive,
  }).catch(() => Promise.reject(unreachable));
  if (response.type === "opaqueredirect" || response.status === 403) {
    throw failure(403, "The server no longer knows this browser. Open the link that you were given again.");
  }
  const reply = await response.json().catch(() => Promise.reject(unreachable));
  if (response.ok) return reply;
  throw reply.problem ? failure(response.status, reply.problem) : unreachable;
}

const xsrfToken = () => document.cookie.match(/\b_xsrf=([^;]*)/)?.[1] ?? "";
const receiptFor = (parcel) => readKept(RECEIPTS)?.[`${classId()}/${parcel}`];

/** Which round of voting a prediction is in, and whether the instructor has revealed it. */
function votingOn(key) {
  const known = readKept(CLASS);
  const stage = (classId() && known?.id === classId() && known.stages[key]) || 0;
  return { round: stage < 2 ? 1 : 2, revealed: stage % 2 === 1 };
}

/** The group that the address names, as in `?group=A`. */
function linkedGroup() {
  const group = new URLSearchParams(location.search).get("group")?.toUpperCase();
  return ["A", "B"].includes(group) ? group : "";
}

/** A group of "" leaves the choice to the server. */
function takeSeat(group) {
  const seat = { id: readKept(SEAT)?.id ?? randomHex(8), group };
  writeKept(SEAT, seat);
  return seat;
}
