// One participant's run: drawing it, keeping it in the browser, and writing it as a trial table.

const KEY_ROWS = ["QWERTYUIOP", "ASDFGHJKL", "ZXCVBNM"];
const KEYS = [...KEY_ROWS.join("")];
const [RUN, LOG] = ["rbitlab.experiment.1.run", "rbitlab.experiment.1.log"];

const randomBelow = (n) => crypto.getRandomValues(new Uint32Array(1))[0] % n;
function shuffled(values) {
  const left = [...values];
  return values.map(() => left.splice(randomBelow(left.length), 1)[0]);
}

/** A key that is not the command's initial. No key comes twice until the alphabet is nearly used up. */
function pairUp(commands) {
  let free = [];
  return shuffled(commands).map((command) => {
    if (free.length < 2) free = shuffled(KEYS);
    return { command, key: free.splice(free[0] === command[0] ? 1 : 0, 1)[0] };
  });
}

/** Group A starts with the first technique and group B with the second. */
function drawRun(design, group) {
  group ||= "AB"[randomBelow(2)];
  const order = group === "A" ? design.techniques : [...design.techniques].reverse();
  const pairs = pairUp(design.commands);
  const parts = order.slice(0, design.within ? 2 : 1).map((technique) => {
    const blocks = new Map();
    technique.block.forEach((block, i) => blocks.has(block) ? blocks.get(block).push(technique.item[i]) : blocks.set(block, [technique.item[i]]));
    for (const [block, items] of blocks) blocks.set(block, design.planned ? items : shuffled(items));
    const item = technique.block.map((block) => blocks.get(block).shift());
    return { ...technique, item, pairs: pairs.splice(0, new Set(item).size) };
  });
  const id = `p-${Array.from({ length: 8 }, () => "23456789bcdfghjkmnpqrstvwxz"[randomBelow(27)]).join("")}`;
  return { id, group, trial_ms: design.trial_ms, parts };
}

/** The run's trials in order. `gap` is the time from the previous onset; a part's first trial has none. */
const trialsOf = (run) => run.parts.flatMap((part, p) => part.item.map((item, i) => ({
  part, partNumber: p + 1, ...part.pairs[item], block: part.block[i], test: !!part.scored[i],
  gap: i ? part.onset_ms[i] - part.onset_ms[i - 1] : null,
})));

/**
 * `log` has [onset on the wall clock in ms, key pressed, response time in ms] for each trial done.
 * A study trial waits for the right key, and any wrong ones before it follow as further entries.
 */
function tableOf(run, log) {
  const trials = trialsOf(run);
  const seconds = (ms) => (ms / 1000).toFixed(4); // With three decimals, 1.234 could be read as thousands.
  const rows = log.map(([onset, pressed, rt, ...slips], i) => {
    const { part, partNumber, command, key, block, test } = trials[i];
    const right = pressed === key;
    return [
      run.id, `"${part.cell.replaceAll('"', '""')}"`, command, block, seconds(onset - log[0][0]), test ? +right : "",
      test && pressed ? seconds(rt) : "", !test || right || part.feedback, partNumber, key, [...slips, pressed].join(" ").trim(),
    ];
  });
  const header = "participant,condition,item,block,time_s,correct,rt_s,exposure,part,key_taught,key_pressed";
  return `\ufeff${[header, ...rows].join("\n")}\n`; // The mark tells Excel that this is UTF-8.
}

const isPerfect = (run, log) => trialsOf(run).every(({ test, key }, i) => !test || log[i][1] === key);

const storedRun = () => [readKept(RUN), readKept(LOG) ?? []];
