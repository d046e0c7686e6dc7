// Shows the definition of a linked term on hover, focus or tap. It listens on the document, so it
// also serves the links that widgets add later.
(() => {
  const PREFIX = "#term:", MARGIN_PX = 8, LINGER_MS = 200;
  const terms = JSON.parse(document.getElementById("site-terms").textContent);
  const [tip, name, definition] = ["div", "strong", "span"].map((tag) => document.createElement(tag));
  Object.assign(tip, { id: "site-term", className: "site-term mathjax_ignore", role: "tooltip", hidden: true });
  tip.append(name, definition);
  document.body.append(tip);
  let shownFor, timer;

  const linkAt = (target) => target.closest?.(`a[href^="${PREFIX}"]`);

  function hide() {
    clearTimeout(timer);
    shownFor?.removeAttribute("aria-describedby");
    shownFor = null;
    tip.hidden = true;
  }

  function show(link) {
    hide();
    // A term that the glossary lacks is defined by its link's title.
    const key = decodeURIComponent(link.getAttribute("href").slice(PREFIX.length));
    if (link.title) terms[key] ??= [key.replaceAll("-", " "), link.title];
    const term = terms[key];
    if (!term) return;
    shownFor = link;
    link.removeAttribute("title"); // or the browser would show the definition a second time
    link.setAttribute("aria-describedby", tip.id);
    [name.textContent, definition.textContent] = term;
    tip.hidden = false;
    const word = link.getBoundingClientRect();
    const left = Math.min(word.left, document.documentElement.clientWidth - tip.offsetWidth - MARGIN_PX);
    const fitsBelow = word.bottom + tip.offsetHeight + MARGIN_PX < innerHeight;
    const top = fitsBelow ? word.bottom + 4 : word.top - tip.offsetHeight - 4;
    tip.style.left = `${scrollX + Math.max(MARGIN_PX, left)}px`;
    tip.style.top = `${scrollY + top}px`;
  }

  document.addEventListener("pointerover", ({ target, pointerType }) => {
    if (pointerType === "touch") return;
    clearTimeout(timer);
    if (linkAt(target)) show(linkAt(target));
    // It lingers, so that the pointer can move onto the definition.
    else if (!tip.contains(target) && shownFor !== document.activeElement) timer = setTimeout(hide, LINGER_MS);
  });
  document.addEventListener("focusin", ({ target }) => linkAt(target) && show(linkAt(target)));
  document.addEventListener("focusout", ({ target }) => target === shownFor && hide());
  document.addEventListener("keydown", ({ key }) => key === "Escape" && hide());
  document.addEventListener("pointerdown", ({ target }) => linkAt(target) || tip.contains(target) || hide());
  document.addEventListener("click", (event) => {
    if (!linkAt(event.target)) return;
    event.preventDefault();
    show(linkAt(event.target));
  });
  addEventListener("resize", hide);
})();
