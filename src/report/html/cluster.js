// The page's data, unpacked into nodes and pods, each as it was before and as it is after.
/* exported DATA, CLUSTER, requestedOn, formatAmount, podsOn, hasChanged, conditionsOf */

/** @typedef {"before" | "after"} Moment */
/** @typedef {{node: string, requests: Map<string, number>, status: string}} PodState */
/** @typedef {{name: string, key: string, workload: string, before: PodState | null, after: PodState | null}} Pod */

/**
 * @typedef {object} NodeState
 * @property {string} zone
 * @property {Map<string, number>} allocatable
 * @property {boolean} cordoned
 * @property {string[]} taints
 * @property {string[]} labels
 */

/**
 * @typedef {object} Host A node. The DOM has taken that word.
 * @property {string} name
 * @property {string} zone
 * @property {NodeState | null} before
 * @property {NodeState | null} after
 * @property {Pod[]} pods Those on it at either moment.
 * @property {Finding[]} findings
 */

/** @type {Data} */
const DATA = JSON.parse(byId("data").textContent || "");

/** @param {Shared} place */
function sharedText(place) {
  return /** @type {string} */ (DATA.shared[place]);
}

/**
 * A reader of shared values that unpacks each once, so that those that are equal are the same object.
 * @template T
 * @param {(packed: any) => T} unpack
 * @returns {(place: Shared) => T}
 */
function sharedReader(unpack) {
  const unpacked = new Map();
  return (place) => {
    if (!unpacked.has(place)) unpacked.set(place, unpack(DATA.shared[place]));
    return unpacked.get(place);
  };
}

const sharedAmounts = sharedReader((/** @type {Amounts} */ amounts) => new Map(amounts));

const sharedNodeState = sharedReader((/** @type {NodeRow} */ [zone, allocatable, cordoned, taints, labels]) => ({
  zone: sharedText(zone),
  allocatable: sharedAmounts(allocatable),
  cordoned,
  taints: taints.map(sharedText),
  labels: labels.map(sharedText),
}));

/** @param {PodRow | null} row */
function podState(row) {
  return row && {node: sharedText(row[0]), requests: sharedAmounts(row[1]), status: sharedText(row[2])};
}

function readCluster() {
  /** @type {Map<string, Host>} */
  const hosts = new Map();
  for (const [name, ...states] of DATA.nodes) {
    const [before, after] = states.map((state) => (state === null ? null : sharedNodeState(state)));
    const zone = /** @type {NodeState} */ (after || before).zone;
    hosts.set(sharedText(name), {name: sharedText(name), zone, before, after, pods: [], findings: []});
  }
  const resources = new Set(["cpu", "memory", "pods"]);
  const pods = DATA.pods.map(([namespace, name, workload, before, after]) => {
    const key = `${sharedText(namespace)}/${name}`;
    const pod = {name, key, workload: sharedText(workload), before: podState(before), after: podState(after)};
    for (const state of [pod.before, pod.after]) {
      const host = state && hosts.get(state.node);
      if (host && host.pods[host.pods.length - 1] !== pod) host.pods.push(pod);
      if (state) state.requests.forEach((amount, resource) => amount > 0 && resources.add(resource));
    }
    return pod;
  });
  return {hosts, pods, resources: [...resources]};
}

const CLUSTER = readCluster();

/**
 * Its state, if it is on that node then.
 * @param {Pod} pod
 * @param {Host} host
 * @param {Moment} moment
 */
function stateOn(pod, host, moment) {
  const state = pod[moment];
  return state && state.node === host.name ? state : null;
}

/** @param {Host} host @param {Moment} moment */
function podsOn(host, moment) {
  return host.pods.filter((pod) => stateOn(pod, host, moment));
}

/**
 * 1 for a pod that comes to the node, -1 for one that leaves it, else 0.
 * @param {Pod} pod
 * @param {Host} host
 */
function movement(pod, host) {
  return Number(Boolean(stateOn(pod, host, "after"))) - Number(Boolean(stateOn(pod, host, "before")));
}

/** @param {Host} host */
function hasChanged(host) {
  return host.before !== host.after || host.pods.some((pod) => movement(pod, host) !== 0);
}

/** @param {Host} host @param {Moment} moment @param {string} resource */
function requestedOn(host, moment, resource) {
  let requested = 0;
  for (const pod of host.pods) {
    const state = stateOn(pod, host, moment);
    if (state) requested += resource === "pods" ? 1 : state.requests.get(resource) || 0;
  }
  const node = host[moment];
  const allocatable = (node && node.allocatable.get(resource)) || 0;
  return {requested, allocatable, percent: percentOf(requested, allocatable)};
}

/**
 * Rounded so that 0 means none, and 100 all.
 * @param {number} part
 * @param {number} whole
 */
function percentOf(part, whole) {
  if (whole <= 0) return part > 0 ? 100 : 0;
  const percent = Math.round((100 * part) / whole);
  return part > 0 && part < whole ? Math.min(Math.max(percent, 1), 99) : percent;
}

/**
 * As in a manifest: 500m, 2, 1.5Gi.
 * @param {string} resource
 * @param {number} amount
 */
function formatAmount(resource, amount) {
  if (resource === "cpu") return amount % 1000 ? `${amount}m` : String(amount / 1000);
  if (!/^(memory$|ephemeral-storage$|hugepages-)/.test(resource)) return String(amount);
  const units = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
  let unit = 0;
  for (; amount >= 1024 && unit < units.length - 1; unit++) amount /= 1024;
  return `${Number(amount.toFixed(1))}${units[unit]}`;
}

/**
 * What stands out about a node, gravest first. A bad one means that it runs nothing.
 * @param {Host} host
 * @param {Moment} moment
 * @returns {{tone: Tone, word: string, mark: string}[]}
 */
function conditionsOf(host, moment) {
  const node = host[moment];
  if (!node) return [{tone: "bad", word: moment === "before" ? "not yet there" : "deleted", mark: "×"}];
  /** @param {string} key */
  const has = (key) => node.taints.some((taint) => taint.startsWith(`node.kubernetes.io/${key}:`));
  const isTainted = node.taints.some(
    (taint) => /:No(Schedule|Execute)$/.test(taint) && !taint.startsWith("node.kubernetes.io/unschedulable:"));
  /** @type {ReturnType<typeof conditionsOf>} */
  const conditions = [];
  if (has("unreachable")) conditions.push({tone: "bad", word: "unreachable", mark: "×"});
  else if (has("not-ready")) conditions.push({tone: "bad", word: "not ready", mark: "×"});
  else if (isTainted) conditions.push({tone: "plain", word: "tainted", mark: "t"});
  if (node.cordoned) conditions.push({tone: "warning", word: "cordoned", mark: "c"});
  if (!host.before) conditions.push({tone: "good", word: "new", mark: "+"});
  const findings = host.findings.length;
  if (findings) conditions.push({tone: "warning", word: countOf(findings, "finding"), mark: "!"});
  return conditions;
}
