"""Small clusters for tests of where pods end up. Each starts with n1, n2 and the tainted cp, of 4 CPUs and 8Gi."""

from collections import Counter

from support import TestCase, berth

from kube import as_list, make

HOST = "kubernetes.io/hostname"
CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
HEALTHY = {"Ready": "True", "MemoryPressure": "False", "DiskPressure": "False", "PIDPressure": "False"}


def taint(text):
    pair, effect = text.split(":")
    key, _, value = pair.partition("=")
    return {"key": key, "value": value, "effect": effect}


def node(name, *taints, labels=None, conditions=None, room=None, **status):
    room = {"cpu": "4", "memory": "8Gi", "pods": "110", **(room or {})}
    stated = [{"type": kind, "status": value} for kind, value in (HEALTHY | (conditions or {})).items()]
    status |= {"capacity": room, "allocatable": room, "conditions": stated}
    meta = {"labels": {HOST: name, **(labels or {})}}
    return make("v1", "Node", name, meta, spec={"taints": list(map(taint, taints))}, status=status)


def pod_spec(cpu=None, container=None, **spec):
    requests = {"resources": {"requests": {"cpu": cpu}}} if cpu else {}
    return {"containers": [{"name": "c", "image": "app:1", **requests, **(container or {})}], **spec}


def pod(name="p", labels=None, **spec):
    return make("v1", "Pod", name, {"labels": labels or {"app": name}}, spec=pod_spec(**spec))


def running(name, on, **spec):
    return pod(name, nodeName=on, **spec) | {
        "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    }


def workload(kind, name, fields, **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec(**spec)}
    return make(
        "apps/v1", kind, name, spec={"selector": {"matchLabels": {"app": name}}, "template": template, **fields}
    )


def deployment(replicas, name="web", **spec):
    return workload("Deployment", name, {"replicas": replicas}, **spec)


def stateful_set(replicas, name="db", **spec):
    return workload("StatefulSet", name, {"replicas": replicas}, **spec)


def daemon_set(name="agent", **spec):
    return workload("DaemonSet", name, {}, **spec)


def job(fields, name="batch", **spec):
    return make("batch/v1", "Job", name, spec={"template": {"spec": pod_spec(restartPolicy="Never", **spec)}, **fields})


def budget(app, **spec):
    return make("policy/v1", "PodDisruptionBudget", app, spec={"selector": {"matchLabels": {"app": app}}, **spec})


def priority_class(name, value, **fields):
    return make("scheduling.k8s.io/v1", "PriorityClass", name, value=value, **fields)


def tolerates(key, seconds=None):
    limit = {} if seconds is None else {"effect": "NoExecute", "tolerationSeconds": seconds}
    return [{"key": key, "operator": "Exists", **limit}]


def stem(name):
    """web, for default/web-5d8f-x2b9q."""
    return name.split("/")[-1].split("-")[0]


class Plan(dict):
    def placed(self, name=None):
        """How many pods the plan put on each node, with None for the Pending ones."""
        return dict(Counter(p["node"] for p in self["pods"] if name in (None, stem(p["pod"]))))

    def loads(self):
        return {n["name"]: n["pods"] for n in self["nodes"] if n["pods"]}

    def removals(self):
        return sorted((stem(r["pod"]), r["cause"], r["afterSeconds"], r["replaced"]) for r in self["removed"])

    def workload(self, name):
        return next(w for w in self["workloads"] if w["workload"].endswith("/" + name))

    def notes(self):
        return "\n".join(note["message"] for note in self["notes"])


class Scenario(TestCase):
    nodes = (node("n1"), node("n2"), node("cp", CONTROL_PLANE + ":NoSchedule"))

    def input(self, objects):
        """A node among the objects takes the place of its namesake."""
        by_name = {(obj["kind"], obj["metadata"]["name"]): obj for obj in (*self.nodes, *objects)}
        return as_list(list(by_name.values()))

    def arguments(self, steps):
        return ["-f", "-", *(f"--do={step}" for step in steps)]

    def plan(self, *objects, do=(), status=None, flags=()):
        return Plan(self.answer("plan", *flags, *self.arguments(do), stdin=self.input(objects), status=status))

    def why(self, name, *objects, status=None):
        return self.answer("why", name, "-f", "-", stdin=self.input(objects), status=status)

    def apply(self, *objects):
        """The step that applies them."""
        path = self.folder() / "objects.json"
        path.write_text(as_list(list(objects)))
        return f"apply -f {path}"

    def assert_rejected(self, *objects, do=(), says):
        self.assert_refused(berth("plan", *self.arguments(do), stdin=self.input(objects)), says)

    def assert_lands(self, on, subject, *others):
        """`plan` puts the pod there, and `why` finds no other node as good."""
        name = subject["metadata"]["name"]
        self.assertEqual(self.plan(*others, subject, status=0).placed(name), {on: 1})
        answer = self.why(name, *others, subject, status=0)
        self.assertEqual((answer["node"], answer["tied"]), (on, 1))

    def assert_pending(self, plan, count, *words):
        messages = [p["message"] for p in plan["pods"] if not p["node"]]
        self.assertEqual(len(messages), count)
        for message in messages:
            for text in words:
                self.assertIn(text, message)

    def assert_waits(self, subject, *others, says, plugin):
        """Both commands give kube-scheduler's words, and `why` blames the plugin on both workers."""
        self.assert_pending(self.plan(*others, subject, status=1), 1, says)
        name = f"{subject['kind']}/{subject['metadata']['name']}"
        answer = self.why(name, *others, subject, status=1)
        self.assertIn(says, answer["message"])
        blamed = {n["name"] for n in answer["nodes"] if plugin in [reason["plugin"] for reason in n["reasons"]]}
        self.assertLessEqual({"n1", "n2"}, blamed)
