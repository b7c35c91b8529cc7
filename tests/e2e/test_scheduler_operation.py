"""Running `berth scheduler`: its flags, port, log and lease beside kube-scheduler's, and the manifests of deploy/."""

import contextlib
import json
import re
import socket
import ssl
import subprocess

from scheduler_process import ACCOUNT, IN_PLACE, LONG_LEASE, Scheduler, credentials, deploy, drop_lease, lease_path
from support import ROOT, TestCase, berth, needs

from kube import LOOPBACK_NAME, TOKEN, Client, ControlPlane, as_scheduler_config, free_ports, make_certificate, program
from workloads import node, pod

PODS = "/api/v1/namespaces/default/pods"
ALONE = "--leader-elect=false"


class Starting(TestCase):
    """The API server is a port that never answers."""

    def setUp(self):
        self.silent = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        self.kubeconfig = self.folder() / "kubeconfig"
        config = {
            "current-context": "c",
            "clusters": [{"name": "c", "cluster": {"server": f"https://127.0.0.1:{self.silent.getsockname()[1]}"}}],
            "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        }
        self.kubeconfig.write_text(json.dumps(config))

    def run_with(self, *flags, **config):
        if config:
            path = self.folder() / "config.yaml"
            path.write_text(as_scheduler_config(config))
            flags = (*flags, f"--config={path}")
        return berth("scheduler", f"--kubeconfig={self.kubeconfig}", "--bind-address=127.0.0.1", *flags)

    def test_a_configuration_that_it_cannot_honour_is_refused(self):
        unknown = [{"plugins": {"filter": {"enabled": [{"name": "Coscheduling"}]}}}]
        self.assert_refused(self.run_with(extenders=[{"urlPrefix": "http://127.0.0.1:1"}]), "extenders")
        self.assert_refused(self.run_with(profiles=unknown), "Coscheduling")
        self.assert_refused(self.run_with(profile=[]), "profile")
        self.assert_refused(self.run_with(leaderElection={"leaseDuration": "5s"}), "above the renew deadline")
        self.assert_refused(self.run_with("--scheduler-name=a", profiles=[{}]), "drop --scheduler-name")

    def test_bad_flags_are_refused(self):
        for flag, cause in {
            "--config=/absent": "/absent",
            "--kubeconfig=/absent": "/absent",
            "--leader-elect=maybe": "true or false",
            "--leader-elect-resource-lock=endpoints": "must be leases",
            "--leader-elect-retry-period=9s": "retry period",
            "--secure-port=65536": "0 to 65535",
            f"--secure-port={self.silent.getsockname()[1]}": "Address already in use",
            "--bind-address=here": "not an IP address",
            "--authorization-always-allow-paths=/*/x": "can only end a path",
            "--tls-cert-file=/absent": "go together",
            "--logging-format=xml": "text or json",
            "--kube-api-qps=many": "takes a number",
            "--scheduler-name=": "schedulerName",
        }.items():
            with self.subTest(flag):
                self.assert_refused(self.run_with(flag), cause)

    @needs("kube-scheduler")
    def test_it_knows_the_flags_of_kube_scheduler(self):
        text = subprocess.run([program("kube-scheduler"), "--help"], capture_output=True, text=True, check=True).stdout
        flags = set(re.findall(r"^ {2,6}(?:-\w, )?(--[\w-]+)", text, re.MULTILINE))
        self.assertGreater(len(flags), 50)
        unknown = {flag for flag in flags if "has no flag" in self.run_with(f"{flag}=1", "--logging-format=").stderr}
        self.assertEqual(unknown, {"--version", "--write-config-to"})

    def test_the_help_keeps_a_long_flag_apart_from_its_text(self):
        self.assertRegex(berth("scheduler", "--help").stdout, r"--leader-elect-resource-name NAME\n +The Lease")

    def test_it_is_alive_but_not_ready_without_an_api_server(self):
        with Scheduler(f"--kubeconfig={self.kubeconfig}", "--profiling=false") as scheduler:
            self.assertEqual([scheduler.get(path) for path in ("/healthz", "/livez")], [(200, "ok")] * 2)
            status, text = scheduler.get("/readyz")
            self.assertEqual((status, "[-]sched-handler-sync failed" in text), (500, True))
            self.assertEqual(scheduler.get("/metrics")[0], 403)
            scheduler.wait_for_line('"a flag has no effect" flag=profiling')

    @needs("openssl")
    def test_its_port_shows_the_certificate_and_keeps_the_version_that_it_is_given(self):
        certificate, key = make_certificate(self.folder() / "serving", "/CN=port", "-addext", LOOPBACK_NAME)
        flags = (f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}", "--tls-min-version=VersionTLS13")
        context = ssl.create_default_context(cafile=certificate)

        def shake_hands():
            plain = socket.create_connection(("127.0.0.1", scheduler.port))
            with plain, context.wrap_socket(plain, server_hostname="127.0.0.1") as secure:
                return secure.version()

        with Scheduler(f"--kubeconfig={self.kubeconfig}", *flags) as scheduler:
            scheduler.wait_for_line("msg=starting")
            self.assertEqual(shake_hands(), "TLSv1.3")
            context.maximum_version = ssl.TLSVersion.TLSv1_2
            self.assertRaises(OSError, shake_hands)

    def test_two_can_share_a_port(self):
        flags = (f"--kubeconfig={self.kubeconfig}", f"--secure-port={free_ports(1)[0]}", "--permit-port-sharing")
        with Scheduler(*flags) as first, Scheduler(*flags) as second:
            first.wait_for_line("msg=starting")
            second.wait_for_line("msg=starting")


@needs("etcd", "openssl", "kubectl", "kube-apiserver", "kube-scheduler")
class Running(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.plane = cls.enterClassContext(ControlPlane())
        cls.api = cls.enterClassContext(contextlib.closing(Client(cls.plane.port)))
        cls.api.create(node(0, "100", "1Ti"))

    def setUp(self):
        self.addCleanup(drop_lease, self.api)
        self.addCleanup(self.api.close)  # The server may have dropped it as idle. It opens again by itself.

    def start(self, *flags, user=ACCOUNT):
        return self.enterContext(Scheduler(f"--kubeconfig={credentials(self.plane, 'berth', user)}", *flags))

    def start_upstream(self, *flags):
        kubeconfig = credentials(self.plane, "upstream", "system:kube-scheduler")
        access = [f"--{use}kubeconfig={kubeconfig}" for use in ("", "authentication-", "authorization-")]
        return self.enterContext(Scheduler(*access, *flags, is_berth=False))

    def assert_binds(self, scheduler, name, **spec):
        self.api.create(pod(name, "a", **spec))
        scheduler.wait_for(f"{name} to be bound", lambda: "nodeName" in self.api.call("GET", f"{PODS}/{name}")["spec"])

    def lease(self, name="kube-scheduler"):
        return self.api.call("GET", lease_path(name))["spec"]

    def container_of(self, *source):
        """As the API server would store it."""
        stored = json.loads(self.plane.kubectl(*source, "-o", "json"))
        return stored["spec"].get("template", stored)["spec"]["containers"][0]

    def start_container(self, container, **options):
        command, *flags = container["args"]
        self.assertEqual(command, "scheduler")
        scheduler = self.start(*(flag for flag in flags if "kubeconfig" not in flag), **options)
        for probe in "readinessProbe", "livenessProbe":
            path = container[probe]["httpGet"]["path"]
            scheduler.wait_for(probe, lambda path=path: scheduler.get(path) == (200, "ok"))
        return scheduler

    def test_beside_kube_scheduler_it_leaves_its_pods_and_its_lease_alone(self):
        deploy(self.plane, "beside")
        other = self.api.create(pod("not-for-berth", "a"))
        scheduler = self.start_container(self.container_of("get", "-n=kube-system", "deploy/berth-scheduler"))
        self.assert_binds(scheduler, "for-berth", schedulerName="berth")
        self.assertEqual(self.lease("berth")["holderIdentity"], scheduler.wait_to_lead())
        scheduler.terminate()
        self.assertEqual(self.api.call("GET", f"{PODS}/not-for-berth"), other)
        self.assertNotIn("kube-scheduler", self.plane.kubectl("get", "leases", "-n=kube-system"))
        self.assertNotRegex(scheduler.log(), "level=(warning|error)")
        events = self.plane.kubectl("get", "events", "-n=kube-system", "--field-selector=involvedObject.name=berth")
        self.assertIn(f"{scheduler.wait_to_lead()} became leader", events)

    def test_the_static_pod_needs_no_more_than_the_rights_of_kube_scheduler(self):
        container = self.container_of("create", "--dry-run=server", "-f", ROOT / "deploy/in-place/static-pod.yaml")
        scheduler = self.start_container(container, user="system:kube-scheduler")
        self.assert_binds(scheduler, "static")
        scheduler.terminate()
        self.assertNotRegex(scheduler.log(), "level=(warning|error)")

    def test_its_account_may_do_nothing_that_kube_scheduler_may_not(self):
        deploy(self.plane, "in-place")
        role = self.plane.kubectl(
            "get", "clusterrole/berth-scheduler", "role/berth-scheduler", "-n=kube-system", "-ojson"
        )
        for rule in (rule for item in json.loads(role)["items"] for rule in item["rules"]):
            for path, verb in ((path, verb) for path in rule["resources"] for verb in rule["verbs"]):
                resource, _, subresource = path.partition("/")
                wanted = {"group": rule["apiGroups"][0], "resource": resource, "subresource": subresource}
                wanted |= {"verb": verb, "namespace": "kube-system", "name": rule.get("resourceNames", [""])[0]}
                review = {"spec": {"user": "system:kube-scheduler", "resourceAttributes": wanted}}
                answer = self.api.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
                self.assertTrue(answer["status"]["allowed"], wanted)

    def test_the_lease_goes_to_kube_scheduler_and_comes_back(self):
        deploy(self.plane, "in-place")
        first = self.start(IN_PLACE, *LONG_LEASE)
        identity = first.wait_to_lead()
        upstream = self.start_upstream(*LONG_LEASE, "--v=4")
        upstream.wait_for_line(f"lock is held by {identity} and has not yet expired")
        self.assert_binds(first, "by-berth")
        self.assertNotIn("Successfully bound", upstream.log())

        first.terminate()
        self.assert_binds(upstream, "by-upstream")
        holder = self.lease()["holderIdentity"]
        second = self.start(IN_PLACE, *LONG_LEASE)
        second.wait_for_line(f'"another leads" .*holder={holder}')
        self.assertEqual(second.get("/readyz"), (200, "ok"))
        self.assertIn('leader_election_master_status{name="kube-scheduler"} 0\n', second.get("/metrics", TOKEN)[1])

        upstream.terminate()
        self.assert_binds(second, "by-berth-again")
        self.assertEqual(self.lease()["holderIdentity"], second.wait_to_lead())
        self.assertEqual(self.lease()["leaseTransitions"], 2)
        self.assertIn('leader_election_master_status{name="kube-scheduler"} 1\n', second.get("/metrics", TOKEN)[1])

    def test_it_exits_when_its_lease_is_taken(self):
        deploy(self.plane, "in-place")
        scheduler = self.start_container(self.container_of("get", "-n=kube-system", "deploy/berth-scheduler"))
        scheduler.wait_to_lead()
        self.api.call("PATCH", lease_path(), {"spec": {"holderIdentity": "another"}})
        scheduler.expect_exit(1)
        self.assertEqual(self.lease()["holderIdentity"], "another")

    def test_its_port_answers_as_that_of_kube_scheduler(self):
        deploy(self.plane, "in-place")
        self.plane.kubectl("create", "serviceaccount", "prometheus")
        self.plane.kubectl("create", "serviceaccount", "stranger")
        self.plane.kubectl("create", "clusterrole", "scrape", "--verb=get", "--non-resource-url=/metrics")
        subjects = ("--serviceaccount=default:prometheus", "--group=scrapers")
        self.plane.kubectl("create", "clusterrolebinding", "scrape", "--clusterrole=scrape", *subjects)
        callers = [
            (403, {}),
            (401, {"token": "wrong"}),
            (403, {"token": self.plane.account_token("default", "stranger")}),
            (200, {"token": self.plane.account_token("default", "prometheus")}),
            (403, {"certificate": self.plane.client_certificate("someone")}),
            (200, {"certificate": self.plane.client_certificate("someone", "scrapers")}),
        ]
        paths = [f"/{probe}{rest}" for probe in ("healthz", "livez", "readyz") for rest in ("", "?verbose", "/ping")]
        paths += ["/readyz?verbose&exclude=shutdown", "/readyz/shutdown?verbose", "/healthz/leaderElection", "/other"]
        for flags in (LONG_LEASE, [ALONE]):
            answers = []
            for scheduler in self.start(IN_PLACE, *flags), self.start_upstream(*flags):
                scheduler.wait_for("readiness", lambda s=scheduler: s.get("/readyz")[0] == 200)
                scheduler.wait_for("the authority", lambda s=scheduler: s.get("/metrics", **callers[-1][1])[0] == 200)
                self.assertEqual([scheduler.get("/metrics", **who)[0] for _, who in callers], [s for s, _ in callers])
                answers.append({path: scheduler.get(path, TOKEN) for path in paths})
                slis = scheduler.get("/metrics/slis", TOKEN)[1]
                answers[-1]["slis"] = set(re.findall(r"^kubernetes_healthcheck{.*", slis, re.MULTILINE))
            self.assertEqual(*answers)

    def test_open_metrics_and_a_json_log_under_a_configuration_file(self):
        deploy(self.plane, "in-place")
        config = self.folder() / "config.json"
        config.write_text(as_scheduler_config({"clientConnection": {"kubeconfig": str(credentials(self.plane, "b"))}}))
        flags = ("--authorization-always-allow-paths=/metrics", "--logging-format=json", "-v=2")
        scheduler = self.enterContext(Scheduler(f"--config={config}", *flags))
        self.assert_binds(scheduler, "logged")
        scheduler.wait_for_line("default/logged")
        status, text = scheduler.get("/metrics")
        self.assertEqual((status, scheduler.get("/healthz")[0]), (200, 403))
        self.assertRegex(
            text, r'scheduler_schedule_attempts_total{profile="default-scheduler",result="scheduled"} [1-9]'
        )
        self.assertRegex(text, r'rest_client_request_duration_seconds_bucket{host=".*",verb="POST",le="0.025"}')
        self.assertRegex(text, r'extension_point_duration_seconds_count{extension_point="Bind",.*"Success"} [1-9]')
        self.assertNotEqual(self.lease()["holderIdentity"], "")
        scheduler.terminate()
        lines = [json.loads(line) for line in scheduler.log().splitlines()]
        bound = {"level": "debug", "msg": "bound a pod", "pod": "default/logged", "node": "node-0"}
        self.assertTrue(any(line.items() >= bound.items() for line in lines), lines)
