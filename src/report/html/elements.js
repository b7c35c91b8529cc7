// The pieces that the page is built from. Text only ever enters it as text nodes and attribute values.
/* exported ENTRIES_SHOWN, MARKS, byId, badge, breakable, countOf, commandLine, pagedTable, entry, section, matches */

const PAGE_LENGTH = 25;
const ENTRIES_SHOWN = 10;
const NO_MATCH = "Nothing matches.";

/** Each tone has a mark, so that nothing is told by colour alone. */
const MARKS = {good: "✓", warning: "!", bad: "✗", plain: ""};

const NUMBERS = new Intl.NumberFormat("en-US");

/** @typedef {Node | string | false | null | undefined} Child */

/** @typedef {{title: string, root: HTMLElement, draw: (query: string) => void}} Section */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {...Child} children
 */
function make(tag, classes, ...children) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * Takes more children than a call can have arguments.
 * @param {HTMLElement} parent
 * @param {Child[]} children
 */
function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) if (child) parent.append(child);
  return parent;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} classes @param {string} text @param {() => void} action */
function button(classes, text, action) {
  const element = make("button", classes, text);
  element.addEventListener("click", action);
  return element;
}

/** @param {Tone} tone @param {string} text */
function badge(tone, text) {
  return make("span", `badge ${tone}`, text);
}

/** @param {string} text */
function emptyPanel(text) {
  return make("p", "panel empty", text);
}

/**
 * Lets a line break within a label or a taint, after its separators.
 * @param {string} text
 */
function breakable(text) {
  return fill(make("span", ""), text.split(/(?<=[/=:])/).flatMap((part) => [part, make("wbr", "")]));
}

/** @param {number} count @param {string} noun */
function countOf(count, noun) {
  return `${NUMBERS.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} query In lower case. @param {...(string | null)} texts */
function matches(query, ...texts) {
  return !query || texts.some((text) => text !== null && text.toLowerCase().includes(query));
}

/**
 * Where the browser withholds the clipboard, the command is left selected.
 * @param {string} command
 */
function commandLine(command) {
  const code = make("code", "", command);
  const copy = button("button", "Copy", () => {
    const selection = getSelection();
    if (selection) selection.selectAllChildren(code);
    if (!navigator.clipboard) return;
    navigator.clipboard.writeText(command).then(() => (copy.textContent = "Copied"), () => {});
  });
  return make("div", "command", code, copy);
}

/**
 * Draws the first items into parent, and returns the button that draws more.
 * @template T
 * @param {HTMLElement} parent
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} draw
 */
function paged(parent, items, draw, length = PAGE_LENGTH) {
  let shown = 0;
  const more = button("button more", "", showMore);
  function showMore() {
    const end = Math.min(items.length, Math.max(length, 4 * shown));
    for (; shown < end; shown++) parent.append(draw(items[shown]));
    more.textContent = `Show more (${NUMBERS.format(items.length - shown)} left)`;
    more.hidden = shown === items.length;
  }
  showMore();
  return more;
}

/**
 * @template T
 * @param {string[]} titles
 * @param {T[]} items
 * @param {(item: T) => Child[]} cells
 */
function pagedTable(titles, items, cells) {
  if (items.length === 0) return emptyPanel(NO_MATCH);
  const head = make("thead", "", make("tr", "", ...titles.map((title) => make("th", "", title))));
  const body = make("tbody", "");
  const more = paged(body, items, (item) => make("tr", "", ...cells(item).map((cell) => make("td", "", cell))));
  return make("div", "panel scroll", make("table", "", head, body), more);
}

/**
 * A line that opens. Its content is drawn only then.
 * @param {Child[]} summary
 * @param {() => Child[]} content
 */
function entry(summary, content) {
  const body = make("div", "entry");
  const line = make("summary", "", ...summary);
  line.addEventListener("click", () => fill(body, content()), {once: true});
  return make("details", "", line, body);
}

/**
 * @param {string} title
 * @param {string} subtitle
 * @param {(query: string) => Child[]} content Called again for each search.
 * @param {...Child} controls
 * @returns {Section}
 */
function section(title, subtitle, content, ...controls) {
  const body = make("div", "");
  const heading = make("div", "heading", make("h2", "", title), make("span", "faint", subtitle), ...controls);
  const root = make("section", "", heading, body);
  root.id = title.toLowerCase().replace(/ /g, "-");
  return {title, root, draw: (query) => fill(body, content(query))};
}
