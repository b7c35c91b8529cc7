// The sections of `berth plan`.
/* exported planSections, planFigures */

const NAMES_SHOWN = 4;

/**
 * What is particular to the named nodes of a group, once if they agree.
 * @param {Matrix["groups"][0]} group
 * @param {number} place
 */
function factsOf(group, place) {
  const nodes = group.nodes.filter((node) => node.facts[place]);
  const agree = nodes.length === group.count && nodes.every((node) => node.facts[place] === nodes[0].facts[place]);
  const lines = agree ? [nodes[0].facts[place]] : nodes.map((node) => `${node.name}: ${node.facts[place]}`);
  return lines.map((line) => make("span", "faint", breakable(line)));
}

/**
 * A row for each group of like nodes, and a column for each rule that fails somewhere.
 * @param {Matrix} matrix
 */
function matrixTable({rules, groups}) {
  const head = make("tr", "", make("th", "", make("b", "", "Nodes"), "closest to fitting first"),
    ...rules.map(({plugin, text}) => make("th", "", make("b", "", plugin), breakable(text))));
  const rows = groups.map((group) => {
    const names = make("th", "", group.count > 1 && make("b", "", `${countOf(group.count, "node")}: `),
      nodeLinks(group.nodes.map((node) => node.name), group.count));
    names.scope = "row";
    return make("tr", "", names, ...rules.map((_, rule) => {
      const place = group.rules.indexOf(rule);
      if (place < 0) return make("td", "good", MARKS.good);
      const facts = factsOf(group, place);
      const verdict = make(facts.length ? "summary" : "span", "", `${MARKS.bad} fails`);
      return make("td", "bad", facts.length ? make("details", "", verdict, ...facts) : verdict);
    }));
  });
  return make("div", "scroll matrix", make("table", "", make("thead", "", head), make("tbody", "", ...rows)));
}

/** @param {Pending} pending */
function pendingContent({pods, matrix, message, command}) {
  const others = pods.slice(1, 1 + NAMES_SHOWN).map(sharedText);
  const rest = pods.length - 1 - others.length;
  return [
    !matrix && make("p", "warning", "This page explains only the first Pending pods. For this one, run the command."),
    matrix && matrix.groups.length > 0 && matrixTable(matrix),
    matrix && matrix.otherNodes > 0 &&
      make("p", "warning", `Left out: ${countOf(matrix.otherNodes, "node")} further from fitting.`),
    others.length > 0 && make("p", "", `Also ${others.join(", ")}${rest ? ` and ${NUMBERS.format(rest)} more` : ""}.`),
    make("p", "faint", message),
    commandLine(command),
  ];
}

/** @param {Pending} pending */
function pendingEntry(pending) {
  const {pods, workload, matrix} = pending;
  const closest = matrix && matrix.groups.length > 0 && matrix.rules[matrix.groups[0].rules[0]].text;
  return entry([
    badge("bad", pods.length > 1 ? `${NUMBERS.format(pods.length)} Pending` : "Pending"),
    make("b", "", sharedText(pods[0])), " ",
    make("span", "faint", [workload, closest].filter(Boolean).join(" · ")),
  ], () => pendingContent(pending));
}

/** @param {Pending[]} groups */
function pendingSection(groups) {
  return section("Pending", "replicas once; open one to see its nodes against the rules", (query) => {
    const found = groups.filter(
      ({pods, workload}) => matches(query, workload) || pods.some((pod) => matches(query, sharedText(pod))));
    if (found.length === 0) return [emptyPanel(NO_MATCH)];
    const list = make("div", "");
    return [make("div", "panel", list, paged(list, found, pendingEntry, ENTRIES_SHOWN))];
  });
}

/** @param {Plan["blocked"]} blocked */
function blockedSection(blocked) {
  return section("Blocked", "what kubectl would refuse, or wait for without end", (query) => [
    pagedTable(["Step", "Pod", "Why"], blocked.filter(({step, pod, reason}) => matches(query, step, pod, reason)),
      ({step, pod, reason}) => [make("code", "", step), pod, reason]),
  ]);
}

/** @param {Removal} removal */
function fateOf({replaced, replacement}) {
  if (!replaced) return badge("bad", `${MARKS.bad} lost`);
  if (!replacement) return make("span", "faint", "not lost");
  return make("span", "", make("span", "name", replacement.pod), " ",
    replacement.node ? make("span", "name", "on ", nodeLink(replacement.node)) : badge("bad", "Pending"));
}

/**
 * Time counts from the start of a step.
 * @param {Removal} removal
 * @param {string[]} steps
 */
function timeOf({step, after}, steps) {
  if (steps.length > 0 && !step) return "before the steps";
  return steps.length > 1 && step ? `${after} of step ${steps.indexOf(step) + 1}` : after;
}

/** @param {Plan} plan */
function removedSection({removed: removals, steps}) {
  const sorted = [...removals].sort((a, b) => Number(a.replaced) - Number(b.replaced));
  return section("Removed", countOf(removals.length, "pod"), (query) => [
    pagedTable(["Pod", "Node", "Cause", "After", "In its place"],
      sorted.filter(({pod, node, cause}) => matches(query, pod, node, cause)),
      (removal) => [
        make("span", "name", removal.pod), nodeLink(removal.node),
        make("span", "", `${removal.cause} `, make("span", "faint", removal.detail)),
        timeOf(removal, steps), fateOf(removal),
      ]),
  ]);
}

/** @param {Workload} workload @returns {[Tone, string]} */
function statusOf({desired, ready, reason, change}) {
  if (change && change.gone) return ["warning", "it is gone"];
  if (reason || ready < desired) return [ready < desired ? "bad" : "warning", reason || "not all are Ready"];
  if (change && change.lowest === 0 && change.before > 0 && desired > 0) return ["warning", "none is Ready for a time"];
  return ["good", "Ready"];
}

/** @param {Plan} plan */
function workloadsSection({workloads, steps}) {
  /** @param {Workload} workload */
  const rank = (workload) => 2 * ["bad", "warning", "good"].indexOf(statusOf(workload)[0]) + Number(!workload.change);
  const sorted = [...workloads].sort((a, b) => rank(a) - rank(b));
  const counts = steps.length ? ["Ready before", "Lowest", "Ready after"] : ["Ready"];
  return section("Workloads", "those in trouble first", (query) => [
    pagedTable(["Workload", "Kind", ...counts, "Status"],
      sorted.filter(({kind, name}) => matches(query, `${kind} ${name}`)),
      (workload) => {
        const {before, lowest} = workload.change || {before: workload.ready, lowest: workload.ready};
        const [tone, status] = statusOf(workload);
        return [
          workload.name, make("span", "faint", workload.kind),
          ...(steps.length ? [before, lowest].map(NUMBERS.format) : []),
          `${NUMBERS.format(workload.ready)} of ${NUMBERS.format(workload.desired)}`,
          make("span", tone, `${MARKS[tone]} ${status}`),
        ];
      }),
  ]);
}

/** @param {Plan} plan */
function planSections(plan) {
  return [
    plan.blocked.length > 0 && blockedSection(plan.blocked),
    plan.pending.length > 0 && pendingSection(plan.pending),
    nodesSection(),
    plan.removed.length > 0 && removedSection(plan),
    plan.workloads.length > 0 && workloadsSection(plan),
  ];
}

/** @param {Plan} plan @returns {[string, number][]} */
function planFigures(plan) {
  const bound = CLUSTER.pods.filter(({after}) => after && CLUSTER.hosts.has(after.node));
  return [
    ["Nodes", [...CLUSTER.hosts.values()].filter((host) => host.after).length],
    ["Scheduled", bound.length],
    ["Placed", bound.filter(({before}) => !before || !before.node).length],
    ["Removed", plan.removed.length],
    ["Pending", plan.pending.reduce((sum, {pods}) => sum + pods.length, 0)],
  ];
}
