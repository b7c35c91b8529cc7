"""The real kubectl and helm, with their default flags, against `berth up`."""

import contextlib
import json
import os
import subprocess
import textwrap

from support import BERTH, DATA, TestCase, needs

from berth_cluster import BerthUp
from kube import PATIENCE_SECONDS, Client, program, wait_for

PATIENT = f"--timeout={PATIENCE_SECONDS}s"
WEB = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {app: web}}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: "web:1", ports: [{containerPort: 80}], env: [{name: A, value: "1"}]}
"""


def config_map(name, **data):
    metadata = {"name": name, "labels": {"app": "web"}}
    return json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})


class ClusterCase(TestCase):
    """Each test has a namespace of its own."""

    @classmethod
    def setUpClass(cls):
        cls.cluster = cls.enterClassContext(BerthUp(BERTH))

    def setUp(self):
        self.namespace = self._testMethodName.removeprefix("test_").replace("_", "-")[:60].strip("-")
        self.api = self.enterContext(contextlib.closing(Client(self.cluster.port)))
        self.api.call("POST", "/api/v1/namespaces", {"metadata": {"name": self.namespace}})
        wait_for("the default service account", lambda: self.read("serviceaccounts")["items"])
        home = str(self.cluster.dir)
        self.env = {"PATH": os.environ["PATH"], "HOME": home, "KUBECONFIG": str(self.cluster.kubeconfig)}

    def read(self, path, root="api/v1"):
        return self.api.call("GET", f"/{root}/namespaces/{self.namespace}/{path}")

    def argv(self, name, words, rest):
        return [program(name), f"--namespace={self.namespace}", *words.split(), *map(str, rest)]

    def call(self, name, words, *rest, stdin="", status=0):
        argv = self.argv(name, words, rest)
        run = subprocess.run(
            argv, input=stdin, capture_output=True, text=True, env=self.env, check=False, timeout=2 * PATIENCE_SECONDS
        )
        self.assertEqual(run.returncode, status, f"{argv}\n{run.stdout}{run.stderr}")
        return run

    def kubectl(self, words, *rest, **options):
        """What it prints. It must have no complaint or warning."""
        run = self.call("kubectl", words, *rest, **options)
        self.assertEqual(run.stderr, "")
        return run.stdout

    def refusal(self, words, *rest, **options):
        return self.call("kubectl", words, *rest, status=1, **options).stderr

    def web(self):
        return self.read("deployments/web", "apis/apps/v1")

    def container(self):
        return self.web()["spec"]["template"]["spec"]["containers"][0]

    def deploy(self):
        self.kubectl("apply -f -", stdin=WEB)
        self.settle()

    def settle(self):
        self.assertIn("successfully rolled out", self.kubectl("rollout status deployment/web", PATIENT))


@needs("kubectl")
class Kubectl(ClusterCase):
    def test_the_cluster_describes_itself(self):
        self.assertIn("Server Version: v1.34.3", self.kubectl("version"))
        self.assertIn(f"is running at https://127.0.0.1:{self.cluster.port}", self.kubectl("cluster-info"))
        self.assertRegex(self.kubectl("api-resources"), r"\ndeployments +deploy +apps/v1 +true +Deployment\n")
        self.assertIn("events.k8s.io/v1", self.kubectl("api-versions").split())
        self.assertIn("system:masters", self.kubectl("auth whoami"))
        self.assertEqual(self.kubectl("auth can-i delete pods"), "yes\n")
        self.assertRegex(self.kubectl("auth can-i --list"), r"\*\.\* +\[\] +\[\] +\[\*\]")
        self.assertIn("Metrics API not available", self.refusal("top nodes"))

    def test_explain(self):
        text = self.kubectl("explain deploy.spec.template.spec.tolerations")
        self.assertIn("FIELD: tolerations <[]Toleration>", text)
        self.assertRegex(text, r"effect\t<string>\n +enum: NoExecute, NoSchedule, PreferNoSchedule\n +\w")
        self.assertIn("limits\t<map[string]Quantity>", self.kubectl("explain pod --recursive"))
        self.assertIn('field "nothing" does not exist', self.refusal("explain cronjob.spec.nothing"))

    def test_apply_and_diff(self):
        self.assertEqual(self.kubectl("apply -f -", stdin=WEB), "deployment.apps/web created\n")
        self.assertEqual(self.kubectl("apply -f -", stdin=WEB), "deployment.apps/web unchanged\n")
        self.kubectl("set env deployment/web B=2")
        self.settle()  # diff complains of an object that keeps changing.
        self.assertEqual(self.kubectl("diff -f -", stdin=WEB), "")
        changed = WEB.replace("web:1", "web:2").replace(', env: [{name: A, value: "1"}]', ", env: []")
        self.assertRegex(self.kubectl("diff -f -", stdin=changed, status=1), r"\n\+ +image: web:2\n")
        self.assertIn("configured (server dry run)", self.kubectl("apply --dry-run=server -f -", stdin=changed))
        self.assertEqual(self.container()["image"], "web:1")
        self.assertEqual(self.kubectl("apply -f -", stdin=changed), "deployment.apps/web configured\n")
        self.assertEqual(self.container()["env"], [{"name": "B", "value": "2"}])

    def test_a_misspelt_field_is_caught(self):
        wrong = WEB.replace("replicas", "replica")
        self.assertIn('strict decoding error: unknown field "spec.replica"', self.refusal("apply -f -", stdin=wrong))
        self.assertIn(".spec.replica: field not declared", self.refusal("apply --server-side -f -", stdin=wrong))
        warned = self.call("kubectl", "create --validate=warn -f -", stdin=wrong)
        self.assertEqual(warned.stderr, 'Warning: unknown field "spec.replica"\n')
        invalid = self.refusal("patch deployment web -p", '{"spec": {"replicas": -1}}')
        self.assertRegex(invalid, r'^The Deployment "web" is invalid: spec.replicas: Invalid value')

    def test_server_side_apply(self):
        self.deploy()
        self.assertIn("serverside-applied", self.kubectl("apply --server-side -f -", stdin=WEB))
        managers = {entry["manager"] for entry in self.web()["metadata"]["managedFields"]}
        self.assertNotIn("kubectl-client-side-apply", managers)
        self.kubectl("scale deployment/web --replicas=3")
        self.assertRegex(
            self.refusal("apply --server-side -f -", stdin=WEB),
            r'conflict with "kubectl" with subresource "scale" using apps/v1: \.spec\.replicas',
        )
        self.kubectl("apply --server-side --force-conflicts -f -", stdin=WEB)
        self.assertEqual(self.web()["spec"]["replicas"], 2)

    def test_a_dump_can_be_applied(self):
        self.kubectl("create -f -", stdin=config_map("a", x="1") + config_map("b"))
        dump = self.kubectl("get configmaps -l app=web -o yaml")
        self.kubectl("delete configmaps -l app=web")
        self.assertEqual(self.kubectl("create -f -", stdin=dump), "configmap/a created\nconfigmap/b created\n")
        self.kubectl("replace -f -", stdin=config_map("a", x="2"))
        self.assertIn(
            "the object has been modified", self.refusal("patch cm a -p", '{"metadata":{"resourceVersion":"1"}}')
        )
        self.assertEqual(self.kubectl("get cm a -o jsonpath={.data.x}"), "2")

    def test_kustomize_and_prune(self):
        folder = self.folder()
        (folder / "web.yaml").write_text(WEB)
        (folder / "kustomization.yaml").write_text("{resources: [web.yaml], images: [{name: web, newTag: '7'}]}")
        self.kubectl("apply -k", folder)
        self.assertEqual(self.container()["image"], "web:7")
        self.kubectl("apply -f -", stdin=config_map("a") + config_map("b"))
        pruning = "apply --prune -l app=web --prune-allowlist=core/v1/ConfigMap -f -"
        self.assertEqual(self.kubectl(pruning, stdin=config_map("a")), "configmap/a configured\nconfigmap/b pruned\n")

        self.env["KUBECTL_APPLYSET"] = "true"
        self.kubectl("apply --prune --applyset=set -f -", stdin=config_map("c", x="1") + config_map("d", x="1"))
        self.assertIn("configmap/d pruned", self.kubectl("apply --prune --applyset=set -f -", stdin=config_map("c")))

    def test_create_commands(self):
        for command, path, value in [
            ("deployment d --image=i --replicas=0", ".spec.replicas", "0"),
            ("configmap c --from-literal=a=", ".data", '{"a":""}'),
            ("secret generic s --from-literal=a=b", ".data.a", "Yg=="),
            ("priorityclass created --value=-5", ".value", "-5"),
            ("cronjob c --image=i --schedule=@yearly", ".spec.concurrencyPolicy", "Allow"),
            ("job j --from=cronjob/c", ".metadata.ownerReferences[0].name", "c"),
            ("pdb b --selector=a=b --max-unavailable=0", ".spec.maxUnavailable", "0"),
            ("service nodeport s --tcp=80:http", ".spec.ports[0].targetPort", "http"),
            ("serviceaccount a", ".metadata.name", "a"),
            ("quota q --hard=cpu=1500m", ".spec.hard.cpu", "1500m"),
            ("role r --verb=get --resource=pods,deployments/scale", ".rules[1].apiGroups[0]", "apps"),
            ("rolebinding b --role=r --user=u", ".subjects[0].apiGroup", "rbac.authorization.k8s.io"),
            ("ingress i --rule=a.b/*=s:80", ".spec.rules[0].http.paths[0].pathType", "Prefix"),
            ("namespace created", ".status.phase", "Active"),
        ]:
            with self.subTest(command):
                self.assertEqual(self.call("kubectl", f"create {command} -o jsonpath={{{path}}}").stdout, value)
        self.assertIn('secrets "s" already exists', self.refusal("create secret generic s"))
        self.assertIn("autoscaled", self.call("kubectl", "autoscale deployment d --max=3").stdout)

    def test_small_changes(self):
        self.kubectl("apply -f -", stdin=WEB)
        self.kubectl("label deployment web tier=front app-")
        self.kubectl("annotate deployment web", "note=a <b> & c")
        self.kubectl("set resources deployment web --limits=cpu=0.5")
        self.kubectl("patch deployment web --type=json -p", '[{"op": "add", "path": "/spec/paused", "value": true}]')
        self.kubectl("patch deployment web --subresource=scale --type=merge -p", '{"spec": {"replicas": 0}}')
        self.assertIn(
            "Expected replicas to be 5, was 0", self.refusal("scale deploy/web --current-replicas=5 --replicas=1")
        )
        self.env["KUBE_EDITOR"] = "sed -i s/web:1/web:edited/"
        self.assertEqual(self.kubectl("edit deployment web"), "deployment.apps/web edited\n")
        web = self.web()
        self.assertEqual(web["metadata"]["labels"], {"tier": "front"})
        self.assertEqual(web["metadata"]["annotations"]["note"], "a <b> & c")
        self.assertEqual((web["spec"]["paused"], web["spec"]["replicas"]), (True, 0))
        self.assertEqual(self.container()["image"], "web:edited")
        self.assertEqual(self.container()["resources"], {"limits": {"cpu": "500m"}})

    def test_get_and_describe(self):
        self.deploy()
        self.kubectl("expose deployment web")
        everything = self.kubectl("get all -o wide")
        self.assertRegex(everything, r"\npod/web-\S+ +1/1 +Running +0 +\w+ +10\.[\d.]+ +\S+ +<none> +<none>\n")
        self.assertRegex(everything, r"\nservice/web +ClusterIP +10\.[\d.]+ +<none> +80/TCP +\w+ +app=web\n")
        self.assertRegex(everything, r"\ndeployment.apps/web +2/2 +2 +2 +\w+ +web +web:1 +app=web\n")
        paged = self.kubectl("get pods --chunk-size=1 --sort-by=.spec.nodeName --no-headers -L app")
        self.assertEqual([line.split()[-1] for line in paged.splitlines()], ["web", "web"])
        self.assertIn('pods "none" not found', self.refusal("get pod none"))
        self.assertIn('namespaces "none" not found', self.refusal("get pod none -n none"))

        wait_for("the events", lambda: {"Scheduled", "Started", "ScalingReplicaSet"} <= self.reasons())
        pod = self.read("pods")["items"][0]
        self.assertRegex(self.kubectl("describe pod web-"), r"Normal +Scheduled .* Successfully assigned")
        self.assertRegex(self.kubectl("describe deployment web"), r"NewReplicaSet: +web-\w+ \(2/2 replicas created\)")
        self.assertIn("Scaled up replica set", self.kubectl("events --for deployment/web"))
        node = self.kubectl("describe node", pod["spec"]["nodeName"])
        self.assertRegex(node, rf"HolderIdentity: +{pod['spec']['nodeName']}\n(?s:.*) {pod['metadata']['name']} ")
        self.assertIn("No resource quota.", self.kubectl("describe namespace", self.namespace))
        wait_for("the endpoints", lambda: f"{pod['status']['podIP']}:80" in self.kubectl("describe service web"))

    def reasons(self):
        return {event["reason"] for event in self.read("events")["items"]}

    def test_watch_wait_and_delete(self):
        self.kubectl("run first --image=i")
        argv = self.argv("kubectl", "get pods --watch --output-watch-events --no-headers", [])
        with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True, env=self.env) as watch:
            try:
                self.assertRegex(watch.stdout.readline(), r"ADDED +first ")
                self.kubectl("run second --image=i")
                self.assertIn("condition met", self.kubectl("wait --for=condition=Ready pod/second", PATIENT))
                self.kubectl("wait --for=jsonpath={.status.phase}=Running pod/first", PATIENT)
                self.kubectl("delete pods --all", PATIENT)
                self.assertEqual(self.read("pods")["items"], [])
                rows = []
                while not rows or rows[-1][0] != "DELETED":
                    rows += [row for row in [watch.stdout.readline().split()] if row[1] == "second"]
            finally:
                watch.kill()
        states = list(dict.fromkeys(row[3] for row in rows))
        self.assertEqual(states[0], "Pending")
        self.assertLess(states.index("Running"), states.index("Terminating"))

    def test_rollout(self):
        self.deploy()
        self.kubectl("set image deployment/web web=web:2")
        self.settle()
        self.assertIn("web:1", self.kubectl("rollout history deployment/web --revision=1"))
        self.kubectl("rollout undo deployment/web")
        self.settle()
        self.assertEqual(self.container()["image"], "web:1")
        self.kubectl("rollout restart deployment/web")
        self.settle()
        history = self.kubectl("rollout history deployment/web").splitlines()[2:]
        self.assertEqual([line.split()[0] for line in history if line], ["2", "3", "4"])
        self.kubectl("delete deployment web --cascade=foreground", PATIENT)
        self.assertEqual(self.read("pods")["items"], [])

    def test_taint_and_drain(self):
        self.deploy()
        node = self.read("pods")["items"][0]["spec"]["nodeName"]
        self.addCleanup(self.kubectl, "uncordon", node)
        self.kubectl("taint node", node, "a=b:PreferNoSchedule")
        self.assertEqual(self.kubectl("get node -o jsonpath={.spec.taints[*].key}", node), "a")
        self.kubectl("taint node", node, "a-")
        drained = self.kubectl("drain --pod-selector=app=web", node, PATIENT)
        self.assertRegex(drained, rf"evicting pod {self.namespace}/web-(?s:.*)node/{node} drained")
        self.assertIn("Ready,SchedulingDisabled", self.kubectl("get node", node))
        self.assertNotIn(node, [pod["spec"].get("nodeName") for pod in self.read("pods")["items"]])

    def test_what_berth_lacks_is_named(self):
        self.kubectl("run p --image=i")
        self.kubectl("wait --for=condition=Ready pod/p", PATIENT)
        for command in ("logs p", "exec p -- true"):
            with self.subTest(command):
                self.assertIn("which runs no containers", self.refusal(command))
        self.assertIn("starts no ephemeral containers", self.call("kubectl", "debug p --image=i").stderr)
        definition = """\
            apiVersion: apiextensions.k8s.io/v1
            kind: CustomResourceDefinition
            metadata: {name: things.example.com}
            """
        self.assertIn("no custom resources", self.refusal("apply -f -", stdin=textwrap.dedent(definition)))


@needs("helm")
class Helm(ClusterCase):
    def helm(self, words, *rest):
        return self.call("helm", words, *rest).stdout

    def images(self):
        """Of the pods that are not on their way out, all of which must be ready."""
        pods = [pod for pod in self.read("pods")["items"] if "deletionTimestamp" not in pod["metadata"]]
        self.assertTrue(all(pod["status"]["containerStatuses"][0]["ready"] for pod in pods))
        return sorted(pod["spec"]["containers"][0]["image"].removeprefix("example.com/") for pod in pods)

    def test_the_life_of_a_release(self):
        chart = DATA / "shop-chart"
        self.assertIn("STATUS: deployed", self.helm("install shop --wait", chart, PATIENT))
        self.assertEqual(self.images(), ["cache:1", "shop:1", "shop:1"])

        self.helm("upgrade shop --wait --set-string tag=2 --set replicas=3,cache=false", chart, PATIENT)
        self.assertEqual(self.read("statefulsets", "apis/apps/v1")["items"], [])
        self.assertEqual([image for image in self.images() if image != "cache:1"], ["shop:2"] * 3)
        template = self.read("deployments/shop", "apis/apps/v1")["spec"]["template"]
        self.assertNotIn("env", template["spec"]["containers"][0])

        self.helm("rollback shop 1 --wait", PATIENT)
        self.assertEqual(self.images(), ["cache:1", "shop:1", "shop:1"])
        history = json.loads(self.helm("history shop -o json"))
        self.assertEqual([release["status"] for release in history], ["superseded", "superseded", "deployed"])

        self.helm("uninstall shop --wait", PATIENT)
        self.assertEqual(self.read("secrets")["items"] + self.read("services")["items"], [])
        wait_for("the pods to go", lambda: not self.read("pods")["items"])
