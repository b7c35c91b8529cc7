// The nodes by zone: a card for each of a few, a small tile for each of many.
/* exported nodesSection */

const MOST_CARDS = 60;
const MOST_CHIPS = 8;
const MOST_METERS = 5;
const NEARLY_FULL = 90;

/** Where every pod is new, marking each tile that has one would only hide the fill. */
const BEGINS_EMPTY = !CLUSTER.pods.some(({before}) => before && before.node);

/** @typedef {{moment: Moment, resource: string, onlyMarked: boolean, query: string}} View */

/**
 * Sets how far an element is filled.
 * @param {HTMLElement} element
 * @param {number} percent
 */
function showShare(element, percent) {
  element.style.setProperty("--share", `${Math.min(percent, 100)}%`);
  if (percent >= NEARLY_FULL) element.classList.add(percent >= 100 ? "full" : "high");
  return element;
}

/**
 * A bar with a tick where it ends at the other moment.
 * @param {Host} host
 * @param {Moment} moment
 * @param {string} resource
 */
function meter(host, moment, resource) {
  const {requested, allocatable, percent} = requestedOn(host, moment, resource);
  if (!requested && !allocatable) return null;
  const other = requestedOn(host, moment === "after" ? "before" : "after", resource).percent;
  const bar = showShare(make("span", other > 0 && other !== percent ? "bar moved" : "bar"), percent);
  bar.style.setProperty("--other", `${Math.min(other, 100)}%`);
  const name = resource.slice(resource.lastIndexOf("/") + 1);
  const figure = resource === "pods" || name !== resource ? `${requested}/${allocatable}` : `${percent}%`;
  return make("span", "meter", make("span", "faint", name), bar, make("span", "", figure));
}

/** @param {Pod} pod @param {Host} host @param {Moment} moment */
function chip(pod, host, moment) {
  const state = stateOn(pod, host, moment);
  if (!state) return make("span", "chip bad", `− ${pod.name}`);
  if (state.status === "Terminating" || state.status === "Not Ready") {
    return make("span", "chip warning", `${state.status}: ${pod.name}`);
  }
  const isNew = moment === "after" && movement(pod, host) > 0;
  return isNew ? make("span", "chip good", `+ ${pod.name}`) : make("span", "chip plain", pod.name);
}

/** @param {Host} host @param {View} view */
function chips(host, {moment, query}) {
  const all = moment === "before" ? podsOn(host, moment) : changedFirst(host);
  const pods = [true, false].flatMap(
    (isFound) => all.filter((pod) => matches(query, pod.key, pod.workload) === isFound));
  const shown = pods.slice(0, MOST_CHIPS).map((pod) => Object.assign(chip(pod, host, moment), {title: pod.key}));
  const rest = pods.length - shown.length;
  return make("span", "row", ...shown, rest > 0 && make("span", "chip faint", `${rest} more`));
}

/** @param {Host} host @param {View} view */
function card(host, view) {
  const conditions = conditionsOf(host, view.moment);
  const meters = CLUSTER.resources.map((resource) => meter(host, view.moment, resource)).filter(Boolean);
  const isDown = conditions.some(({tone}) => tone === "bad");
  const element = button(isDown ? "card down" : "card", "", () => openDrawer(host));
  return fill(element, [
    make("span", "row", make("b", "", host.name), ...conditions.map(({tone, word}) => badge(tone, word))),
    ...meters.slice(0, MOST_METERS),
    chips(host, view),
  ]);
}

/** @param {Host} host @param {View} view */
function tile(host, {moment, resource}) {
  const conditions = conditionsOf(host, moment);
  const isDown = conditions.some(({tone}) => tone === "bad");
  const [came, left] = [1, -1].map((move) => host.pods.filter((pod) => movement(pod, host) === move).length);
  const moves = moment === "before" || BEGINS_EMPTY ? "" : came && left ? "±" : came ? "+" : left ? "−" : "";
  const condition = conditions.length ? conditions[isDown ? 0 : conditions.length - 1].mark : "";
  const {percent} = requestedOn(host, moment, resource);
  const mark = isDown ? condition : moves || condition;
  const element = button(isDown ? "tile down" : "tile", mark, () => openDrawer(host));
  const facts = [`${resource} ${percent}%`, ...conditions.map(({word}) => word)];
  if (moves) facts.push(`${came} placed`, `${left} removed`);
  element.title = `${host.name}: ${facts.join(", ")}`;
  element.setAttribute("aria-label", element.title);
  element.tabIndex = -1;
  return showShare(element, percent);
}

/**
 * The tiles of a zone are one stop for Tab, and the arrow keys move among them.
 * @param {HTMLElement[]} tiles
 */
function tileGrid(tiles) {
  const grid = fill(make("div", "tiles"), tiles);
  let current = 0;
  tiles[current].tabIndex = 0;
  grid.addEventListener("focusin", (event) => {
    tiles[current].tabIndex = -1;
    current = tiles.indexOf(/** @type {HTMLElement} */ (event.target));
    tiles[current].tabIndex = 0;
  });
  grid.addEventListener("keydown", (event) => {
    const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
    const step = new Map([
      ["ArrowLeft", -1], ["ArrowRight", 1], ["ArrowUp", -columns], ["ArrowDown", columns],
      ["Home", -current], ["End", tiles.length - 1 - current],
    ]).get(event.key);
    if (step === undefined) return;
    event.preventDefault();
    if (tiles[current + step]) tiles[current + step].focus();
  });
  return grid;
}

/** @param {Host[]} hosts @param {Moment} moment */
function zoneFigures(hosts, moment) {
  const [cpu, memory, pods] = ["cpu", "memory", "pods"].map((resource) => {
    const uses = hosts.map((host) => requestedOn(host, moment, resource));
    const requested = uses.reduce((sum, use) => sum + use.requested, 0);
    return {requested, percent: percentOf(requested, uses.reduce((sum, use) => sum + use.allocatable, 0))};
  });
  const nodes = countOf(hosts.filter((host) => host[moment]).length, "node");
  return ` · ${nodes} · ${countOf(pods.requested, "pod")} · cpu ${cpu.percent}% · memory ${memory.percent}%`;
}

/** @param {Host} host @param {View} view */
function isInView(host, {onlyMarked, query}) {
  if (onlyMarked && !hasChanged(host) && host.findings.length === 0) return false;
  const states = [host.before, host.after];
  return matches(query, host.name) ||
    states.some((node) => node && node.labels.concat(node.taints).some((text) => matches(query, text))) ||
    host.pods.some((pod) => matches(query, pod.key, pod.workload));
}

/** @param {Host[]} hosts @returns {[string, Host[]][]} */
function byZone(hosts) {
  const zones = new Map();
  for (const host of hosts) {
    if (!zones.has(host.zone)) zones.set(host.zone, []);
    zones.get(host.zone).push(host);
  }
  const order = new Intl.Collator("en", {numeric: true});
  return [...zones].sort(([a], [b]) => Number(!a) - Number(!b) || order.compare(a, b));
}

/** @param {boolean} asCards @param {View} view */
function legend(asCards, {moment, resource}) {
  const other = moment === "after" ? "before" : "after";
  if (asCards) {
    const changes = DATA.plan ? `, with a tick for ${other}. + placed, − removed` : "";
    return `Bars show requests as a share of allocatable${changes}. Choose a node for more.`;
  }
  const marks = !DATA.plan ? "! in a finding, " : BEGINS_EMPTY ? "" : "+ gains pods, − loses pods, ± both, ";
  return `Each tile is a node, filled by its requests of ${resource}. ` +
    `${marks}× down, c cordoned, t tainted. ` +
    `Choose one for more, or search: up to ${MOST_CARDS} nodes are shown with their pods.`;
}

/** @param {Host[]} hosts @param {View} view */
function drawZones(hosts, view) {
  const asCards = hosts.length <= MOST_CARDS;
  const zones = byZone(hosts);
  const isNarrow = zones.every(([, members]) => members.length <= (asCards ? 4 : 400));
  const panels = make("div", isNarrow ? "zones narrow" : "zones");
  const more = paged(panels, zones, ([zone, members]) =>
    make("div", "panel zone",
      make("h3", "", zone || "No zone", make("span", "faint", zoneFigures(members, view.moment))),
      asCards ? fill(make("div", "cards"), members.map((host) => card(host, view)))
              : tileGrid(members.map((host) => tile(host, view)))), MOST_CARDS);
  const key = make("p", "legend", legend(asCards, view));
  return asCards ? [panels, more, key] : [key, panels, more];
}

/** @param {View} view @param {() => void} redraw */
function momentSwitch(view, redraw) {
  /** @type {Moment[]} */
  const moments = ["before", "after"];
  const buttons = moments.map((moment) => button("", moment === "before" ? "Before" : "After", () => {
    view.moment = moment;
    showChoice();
    redraw();
  }));
  function showChoice() {
    buttons.forEach((element, i) => element.setAttribute("aria-pressed", String(moments[i] === view.moment)));
  }
  showChoice();
  return make("div", "switch", ...buttons);
}

function nodesSection() {
  /** @type {View} */
  const view = {moment: "after", resource: "cpu", onlyMarked: false, query: ""};
  const all = [...CLUSTER.hosts.values()];
  const choice = make("select", "");
  fill(choice, CLUSTER.resources.map((resource) => new Option(resource, resource)));
  const fillBy = make("label", "", "Fill by", choice);
  const box = Object.assign(make("input", ""), {type: "checkbox"});
  const subtitle = !DATA.plan ? "once settled"
    : DATA.plan.steps.length ? "before and after the steps" : "as given, and once settled";

  const nodes = section("Nodes", subtitle, (query) => {
    Object.assign(view, {query, resource: choice.value, onlyMarked: box.checked});
    const hosts = all.filter((host) => isInView(host, view));
    fillBy.hidden = hosts.length <= MOST_CARDS;
    if (hosts.length) return drawZones(hosts, view);
    return [emptyPanel(all.length ? NO_MATCH : "The input has no nodes: add them with another -f.")];
  }, fillBy, make("label", "", box, DATA.plan ? "Only changed" : "Only with findings"),
  DATA.plan && momentSwitch(view, redraw));

  function redraw() {
    nodes.draw(view.query);
  }
  choice.addEventListener("change", redraw);
  box.addEventListener("change", redraw);
  return nodes;
}
