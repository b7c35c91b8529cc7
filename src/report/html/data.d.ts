// What the C files of this folder write into the page. Only the type checker reads this file.

/** A place in Data.shared, where each value that repeats is written once. */
type Shared = number;
type Tone = "good" | "warning" | "bad" | "plain";

/** Millicores for cpu, whole units for all else. */
type Amounts = [resource: string, amount: number][];
type NodeRow = [zone: Shared, allocatable: Shared, cordoned: boolean, taints: Shared[], labels: Shared[]];
type PodRow = [node: Shared, requests: Shared, status: Shared];

interface Data {
  kind: "plan" | "audit";
  version: string;
  command: string;
  verdict: {tone: Tone; headline: string};
  /** A state is null where the object does not exist. That of a node is a shared NodeRow. */
  nodes: [name: Shared, before: Shared | null, after: Shared | null][];
  pods: [namespace: Shared, name: string, workload: Shared, before: PodRow | null, after: PodRow | null][];
  notes: {subject: string; message: string; badNews: boolean}[];
  plan?: Plan;
  audit?: Audit;
  shared: unknown[];
}

interface Plan {
  steps: string[];
  workloads: Workload[];
  pending: Pending[];
  removed: Removal[];
  blocked: {step: string; pod: string | null; reason: string}[];
}

interface Workload {
  kind: string;
  name: string;
  desired: number;
  ready: number;
  reason: string | null;
  /** Only where the steps changed it. */
  change?: {before: number; lowest: number; gone: boolean};
}

interface Removal {
  pod: string;
  node: string;
  step: string | null;
  cause: string;
  detail: string;
  after: string;
  replaced: boolean;
  replacement?: {pod: string; node: string};
}

/** Pods that wait for one reason. */
interface Pending {
  pods: Shared[];
  workload: string | null;
  message: string;
  command: string;
  /** Absent past the bound on explanations. */
  matrix?: Matrix;
}

interface Matrix {
  rules: {plugin: string; text: string}[];
  /** Like nodes, of which a few are named. rules are places in the list above, and each node has a fact for each. */
  groups: {count: number; rules: number[]; nodes: {name: string; facts: string[]}[]}[];
  otherNodes: number;
}

interface Audit {
  scenarios: number;
  ignored: number;
  /** A command is this, a space and one of a finding's steps. */
  commandStart: string;
  rules: {title: string; advice: string; severity: string; findings: Finding[]}[];
}

interface Finding {
  id: string;
  subject: string;
  message: string;
  cause: string;
  steps: Shared[];
  nodes: Shared[];
  zones: Shared[];
}
