// The experiment in a class: a group from the server, and the choice to send one's trials.

/** The smaller group. If the server is slow to say, none, and the run draws its own. */
const dealtGroup = () =>
  askServer("class/seat", { method: "POST", body: takeSeat(""), patience: 3000 }).then((seat) => seat.group, () => "");

/** The button only marks the run as offered. The page's own script sends it, for as long as that takes. */
function makeSender(current, signal) {
  const status = h("p", { class: "rb-feedback", role: "status" });
  const send = button("Send to the class", () => {
    const [run, log] = current();
    writeKept(OFFERED + run.id, { class: classId(), table: tableOf(run, log), at: Date.now() });
  }, { class: "rb-primary" });

  function show() {
    const [run] = current();
    if (!run) return;
    const receipt = receiptFor(run.id);
    const waiting = readKept(OFFERED + run.id)?.class === classId();
    const [text, right] = waiting ? ["Waiting to send. This page keeps trying, so leave it open.", ""]
      : receipt?.refusal ? [`Your trials were not taken. ${receipt.refusal}`, "False"]
      : receipt ? ["The class has your trials.", "True"]
      : ["", ""];
    if (status.textContent !== text) status.textContent = text;
    status.dataset.right = right;
    send.disabled = waiting || right === "True";
  }
  if (classId()) followKept(show, signal);
  return { button: send, status, show };
}
