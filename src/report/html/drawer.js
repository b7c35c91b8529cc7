// All about one node, in a drawer at the side of the page.
/* exported nodeLink, nodeLinks */

/** @param {Host} host @param {Moment} moment @param {string} resource */
function useText(host, moment, resource) {
  if (!host[moment]) return "–";
  const {requested, allocatable, percent} = requestedOn(host, moment, resource);
  return `${formatAmount(resource, requested)} of ${formatAmount(resource, allocatable)} (${percent}%)`;
}

/** @param {Host} host */
function useTable(host) {
  const offered = /** @type {NodeState} */ (host.after || host.before).allocatable;
  const resources = [...new Set([...CLUSTER.resources, ...offered.keys()])].filter(
    (resource) => offered.get(resource) || requestedOn(host, "after", resource).requested);
  if (resources.length === 0) return make("p", "faint", "It has nothing allocatable.");
  /** @type {Moment[]} */
  const moments = DATA.plan ? ["before", "after"] : ["after"];
  return pagedTable(
    DATA.plan ? ["Resource", "Before", "After"] : ["Resource", "Requested"],
    resources,
    (resource) => [resource, ...moments.map((moment) => useText(host, moment, resource))]);
}

/** @param {Host} host */
function podTable(host) {
  if (host.pods.length === 0) return make("p", "faint", "None.");
  return pagedTable(["Pod", "CPU", "Memory", "Status"], changedFirst(host), (pod) => {
    const state = /** @type {PodState} */ (stateOn(pod, host, "after") || pod.before);
    const move = movement(pod, host);
    return [
      make("div", "", pod.key, make("div", "faint", pod.workload)),
      ...["cpu", "memory"].map((resource) => formatAmount(resource, state.requests.get(resource) || 0)),
      move > 0 ? badge("good", "+ placed") : move < 0 ? badge("bad", "− removed") : state.status,
    ];
  });
}

/**
 * Its pods: those that leave, those that come, and the rest.
 * @param {Host} host
 */
function changedFirst(host) {
  return [-1, 1, 0].flatMap((move) => host.pods.filter((pod) => movement(pod, host) === move));
}

/** @param {Host} host @param {"taints" | "labels"} part */
function changeList(host, part) {
  const before = new Set(/** @type {NodeState} */ (host.before || host.after)[part]);
  const after = new Set(/** @type {NodeState} */ (host.after || host.before)[part]);
  const items = [...new Set([...after, ...before])].map((text) =>
    make("li", "", make("code", "", text), " ",
      !before.has(text) && badge("good", "+ added"), !after.has(text) && badge("bad", "− removed")));
  return items.length ? fill(make("ul", ""), items) : make("p", "faint", "None.");
}

/** @param {Host} host */
function openDrawer(host) {
  const drawer = /** @type {HTMLDialogElement} */ (byId("drawer"));
  const title = make("h2", "", host.name);
  title.id = "drawer-title";
  const hasFindings = host.findings.length > 0;
  fill(drawer, [
    make("div", "",
      make("div", "heading", title, ...conditionsOf(host, "after").map(({tone, word}) => badge(tone, word)),
        make("span", "faint", host.zone), button("button", "Close", () => drawer.close())),
      make("h3", "", "Requests"), useTable(host),
      hasFindings && make("h3", "", "Findings"),
      hasFindings && pagedTable(["Finding"], host.findings, (finding) => [finding.id]),
      make("h3", "", "Pods"), podTable(host),
      make("h3", "", "Taints"), changeList(host, "taints"),
      make("h3", "", "Labels"), changeList(host, "labels")),
  ]);
  drawer.onclick = (event) => event.target === drawer && drawer.close(); // Its content covers all but the backdrop.
  drawer.showModal();
}

/**
 * Plain text for a node that the cluster lacks.
 * @param {string} name
 */
function nodeLink(name) {
  const host = CLUSTER.hosts.get(name);
  return host ? button("link", name, () => openDrawer(host)) : name;
}

/** @param {string[]} names @param {number} count How many there are in all. */
function nodeLinks(names, count) {
  const rest = count > names.length && ` and ${NUMBERS.format(count - names.length)} more`;
  const items = names.map((name, i) => make("span", "listed", nodeLink(name), i + 1 < names.length && ","));
  return make("span", "", ...items.flatMap((item, i) => [i > 0 && " ", item]), rest);
}
