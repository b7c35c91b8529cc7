// Draws the page, and again for each search.

/** @param {[string, number][]} figures */
function verdictPanel(figures) {
  const {tone, headline} = DATA.verdict;
  const steps = DATA.plan ? DATA.plan.steps : [];
  return make("div", `panel verdict ${tone}`,
    make("div", "", make("h2", "", `${MARKS[tone]} ${headline}`),
      steps.length ? fill(make("ol", ""), steps.map((step) => make("li", "", make("code", "", step))))
                   : make("p", "", make("code", "", DATA.command))),
    make("dl", "figures", ...figures.map(
      ([name, count]) => make("div", "", make("dt", "", name), make("dd", "", NUMBERS.format(count))))));
}

function notesSection() {
  return section("Notes", "what berth assumed, or does not cover", (query) => [
    pagedTable(["Subject", "Note"], DATA.notes.filter(({subject, message}) => matches(query, subject, message)),
      ({subject, message, badNews}) => [subject, badNews ? make("span", "bad", `${MARKS.bad} ${message}`) : message]),
  ]);
}

/**
 * Keys that come faster than the page is drawn cost one drawing.
 * @param {(query: string) => void} draw
 */
function enableSearch(draw) {
  const box = /** @type {HTMLInputElement} */ (byId("search"));
  let frame = 0;
  box.addEventListener("input", () => {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => draw(box.value.trim().toLowerCase()));
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === box) return;
    event.preventDefault();
    box.focus();
  });
}

function main() {
  const {plan, audit} = DATA;
  const own = plan ? planSections(plan) : audit ? auditSections(audit) : [];
  const sections = /** @type {Section[]} */ ([...own, DATA.notes.length > 0 && notesSection()].filter(Boolean));
  document.title = `berth ${DATA.kind}: ${DATA.verdict.headline}`;
  fill(byId("kind"), [DATA.kind]);
  fill(byId("summary"), [verdictPanel(plan ? planFigures(plan) : audit ? auditFigures(audit) : [])]);
  fill(byId("contents"), sections.map(({title, root}) => Object.assign(make("a", "", title), {href: `#${root.id}`})));
  fill(byId("sections"), sections.map(({root}) => root));
  fill(byId("origin"), [`Made by berth ${DATA.version}: `, make("code", "", DATA.command)]);

  /** @param {string} query */
  const draw = (query) => sections.forEach((part) => part.draw(query));
  draw("");
  enableSearch(draw);
}

main();
