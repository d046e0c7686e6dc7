// Reloads that put the visitor back where they were. The browser cannot, as the widgets arrive late.
import { ERASED } from "./common.js";

const PLACE = "rbitlab-place"; // for this tab: {reloads: [times], path, top, folds}
const LATELY_MS = 60_000;
const HOLD_MS = 8000;

function read() {
  try {
    return JSON.parse(sessionStorage.getItem(PLACE)) ?? {};
  } catch {
    return {};
  }
}

function write(place) {
  try {
    sessionStorage.setItem(PLACE, JSON.stringify(place));
  } catch {
    // Storage is blocked, so the page opens at its top.
  }
}

const recentReloads = () => (read().reloads ?? []).filter((time) => Date.now() - time < LATELY_MS);
export const reloadsLately = () => recentReloads().length;

export function reloadInPlace() {
  const folds = [...document.querySelectorAll(".rb-deeper[open]")].map((fold) => fold.dataset.title);
  write({ reloads: [...recentReloads(), Date.now()], path: location.pathname, top: scrollY, folds });
  location.reload();
}

/** Holds the place while the page is still growing, until the visitor takes over. */
function returnTo({ top, folds }) {
  const growth = new ResizeObserver(() => {
    for (const fold of document.querySelectorAll(".rb-deeper")) fold.open ||= folds.includes(fold.dataset.title);
    scrollTo(0, top);
  });
  growth.observe(document.body);
  const release = () => growth.disconnect();
  for (const type of ["wheel", "keydown", "pointerdown"]) addEventListener(type, release, { capture: true, once: true });
  new MutationObserver(() => setTimeout(release, HOLD_MS)).observe(document.documentElement, { attributeFilter: ["data-state"] });
}

const place = read();
if (place.path === location.pathname) returnTo(place);
write({ reloads: place.reloads });

addEventListener("storage", ({ key, newValue }) => key === ERASED && newValue && location.reload());
