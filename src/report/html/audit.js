// The sections of `berth audit`.
/* exported auditSections, auditFigures */

const COMMANDS_SHOWN = 3;
const NODES_SHOWN = 12;

/** @param {string} severity @returns {Tone} */
function toneOf(severity) {
  return severity === "error" ? "bad" : severity === "warning" ? "warning" : "plain";
}

/** @param {Audit} audit @param {Finding} finding */
function findingContent(audit, {id, cause, steps, nodes, zones}) {
  const commands = make("div", "");
  const lines = steps.map((step) => `${audit.commandStart} ${sharedText(step)}`);
  const more = paged(commands, lines, commandLine, COMMANDS_SHOWN);
  return [
    cause && make("p", "", make("b", "", "Cause: "), cause),
    zones.length > 0 && make("p", "", make("b", "", "Zones: "), zones.map(sharedText).join(", ")),
    nodes.length > 0 &&
      make("p", "", make("b", "", "Nodes: "), nodeLinks(nodes.slice(0, NODES_SHOWN).map(sharedText), nodes.length)),
    steps.length > 0 && make("h3", "", steps.length > 1 ? "Each of these shows it" : "This shows it"),
    commands,
    more,
    make("p", "faint", "Its id, for --ignore: ", make("code", "", id)),
  ];
}

/** @param {Finding} finding @param {string} query */
function findingMatches({id, subject, message, cause, nodes, zones}, query) {
  return matches(query, id, subject, message, cause) ||
    nodes.concat(zones).some((name) => matches(query, sharedText(name)));
}

/** @param {Audit} audit @param {Audit["rules"][0]} rule @param {string} query */
function ruleGroup(audit, {title, advice, severity, findings}, query) {
  const found = findings.filter((finding) => findingMatches(finding, query));
  if (found.length === 0) return null;
  const list = make("div", "");
  const more = paged(list, found, (finding) => entry(
    [make("b", "", finding.subject), " ", make("span", "", finding.message)],
    () => findingContent(audit, finding)), ENTRIES_SHOWN);
  return make("div", "panel group",
    make("h3", "", badge(toneOf(severity), severity), ` ${title}`,
      make("span", "faint", ` · ${countOf(found.length, "finding")}`)),
    make("p", "faint", advice), list, more);
}

/** @param {Audit} audit */
function auditSections(audit) {
  for (const finding of audit.rules.flatMap((rule) => rule.findings)) {
    for (const name of finding.nodes) {
      const host = CLUSTER.hosts.get(sharedText(name));
      if (host) host.findings.push(finding);
    }
  }
  const ignored = audit.ignored ? `; ${NUMBERS.format(audit.ignored)} ignored` : "";
  const findings = section("Findings", `gravest first; open one for its cause and commands${ignored}`, (query) => {
    const groups = audit.rules.map((rule) => ruleGroup(audit, rule, query));
    return groups.some(Boolean) ? groups : [emptyPanel(audit.rules.length ? NO_MATCH : "None.")];
  });
  return [findings, nodesSection()];
}

/** @param {Audit} audit @returns {[string, number][]} */
function auditFigures({rules, scenarios}) {
  /** @param {string} severity */
  const count = (severity) =>
    rules.reduce((sum, rule) => sum + (rule.severity === severity ? rule.findings.length : 0), 0);
  return [
    ["Nodes", CLUSTER.hosts.size], ["Scenarios", scenarios],
    ["Errors", count("error")], ["Warnings", count("warning")], ["Info", count("info")],
  ];
}
