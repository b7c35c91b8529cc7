"""berth finds the cluster and signs in as kubectl does."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from api_mock import ApiMock, Proxy, encoded, environment, failure, keys, kubeconfig, node, pod
from support import TestCase, berth, needs

from kube import program

V1, BETA = "client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"
# kubectl asks the first for a password, and speaks plain HTTP to the second.
BEYOND_KUBECTL = {"nobody", "no scheme"}
# Notes how it was run, and prints the first line of `answers` that is left. The last one stays.
PLUGIN = """#!/bin/sh
cd "$(dirname "$0")"
printf '%s\\n' "$KUBERNETES_EXEC_INFO" "$PROFILE" "$@" >>runs
head -n 1 answers
[ "$(wc -l <answers)" -le 1 ] || sed -i 1d answers
"""


def credential(version=V1, **status):
    return {"apiVersion": version, "kind": "ExecCredential", "status": status}


def install_plugin(folder, *answers, name="plugin"):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(PLUGIN)
    (folder / name).chmod(0o755)
    (folder / "answers").write_text("".join(json.dumps(answer) + "\n" for answer in answers))


def plugin(**fields):
    return {"exec": {"apiVersion": V1, "command": "./plugin", "interactiveMode": "Never", **fields}}


def odd_kubeconfigs(mock, proxy, plain):
    """By name: the files (JSON unless text; `config` is KUBECONFIG unless told), the variables and the flags."""
    url, good = mock.url, mock.cluster
    bare = url.removeprefix("https://")
    by_name = good | {"server": "https://api.test:6443", "proxy-url": proxy.url}
    ann = {"client-certificate-data": encoded("ann.crt"), "client-key-data": encoded("ann.key")}
    pem = {name: (keys() / name).read_text() for name in ["ca.crt", "other-ca.crt", "ann.crt", "ann.key"]}
    first, second = kubeconfig(good, {"token": "first"}), kubeconfig(good, {"token": "second"}, name="other")
    clusters = {
        "CA data": good,
        "CA file beside the kubeconfig": {"server": url, "certificate-authority": "ca.crt"},
        "CA file and data": good | {"certificate-authority": "ca.crt"},
        "CA file that is missing": {"server": url, "certificate-authority": "none.crt"},
        "CA bundle": {"server": url, "certificate-authority": "bundle.crt"},
        "CA of another": good | {"certificate-authority-data": encoded("other-ca.crt")},
        "CA data that is no base64": good | {"certificate-authority-data": "not base64!"},
        "no CA": {"server": url},
        "no verification": {"server": url, "insecure-skip-tls-verify": True},
        "no verification and a CA": good | {"insecure-skip-tls-verify": True},
        "no verification, as text": {"server": url, "insecure-skip-tls-verify": "true"},
        "server name": good | {"tls-server-name": "api.test"},
        "wrong server name": good | {"tls-server-name": "other.test"},
        "trailing slash": good | {"server": url + "/"},
        "path in front": good | {"server": url + "/k8s/clusters/c-1"},
        "no scheme": good | {"server": bare},
        "upper-case scheme": good | {"server": "HTTPS://" + bare},
        "plain HTTP": {"server": plain.url},
        "proxy": by_name,
        "proxy with a password": by_name | {"proxy-url": proxy.url.replace("//", "//me:p%40ss@")},
        "proxy and a wrong name": by_name | {"server": "https://other.test:6443"},
        "proxy of no known kind": good | {"proxy-url": proxy.url.replace("http", "ftp")},
        "no compression": good | {"disable-compression": True},
        "unknown field": good | {"colour": "blue", "extensions": [{"name": "x", "extension": {"a": 1}}]},
    }
    users = {
        "nobody": {},
        "token file": {"tokenFile": "token"},
        "token and token file": {"token": "inline", "tokenFile": "token"},
        "token and missing token file": {"token": "inline", "tokenFile": "none"},
        "missing token file": {"tokenFile": "none"},
        "token that is a number": {"token": 12345},
        "token with a line break": {"token": "a\nb"},
        "password": {"username": "me", "password": "secret"},
        "password and token": {"username": "me", "password": "secret", "token": "t"},
        "certificate data": ann,
        "certificate files": {"client-certificate": "ann.crt", "client-key": "ann.key"},
        "certificate and key in one file": {"client-certificate": "both.pem", "client-key": "both.pem"},
        "certificate and token": ann | {"token": "t"},
        "certificate with no key": {"client-certificate": "ann.crt"},
        "certificate with another's key": ann | {"client-key-data": encoded("bob.key")},
        "key with no certificate": {"client-key": "ann.key", "token": "t"},
        "impersonation": {"token": "t", "as": "bob", "as-uid": "7", "as-groups": ["a", "b"]},
        "impersonation with extras": {"token": "t", "as": "bob", "as-user-extra": {"a.io/b": ["1", "2"]}},
        "groups of nobody": {"token": "t", "as-groups": ["a"]},
        "plugin": plugin(),
        "plugin with null fields": plugin(args=None, env=None, provideClusterInfo=False),
        "plugin and token": plugin() | {"token": "t"},
        "plugin and certificate": plugin() | ann,
        "plugin with no mode": plugin(interactiveMode=None),
        "plugin that must ask": plugin(interactiveMode="Always"),
        "plugin of another version": plugin(apiVersion=BETA),
        "plugin of a removed version": plugin(apiVersion=V1 + "alpha1"),
        "plugin that is missing": plugin(command="./none"),
        "removed provider": {"auth-provider": {"name": "gcp"}},
    }
    yaml = f"""\
# Written by hand.
current-context: "arn:aws:eks:eu-west-1:1:cluster/a"
preferences: {{}}
clusters:
- name: &name arn:aws:eks:eu-west-1:1:cluster/a
  cluster: {{server: "{url}", certificate-authority: ./ca.crt}}
users:
- {{name: *name, user: {{token: yaml}}}}
contexts:
- {{name: *name, context: {{cluster: *name, user: *name}}}}
"""
    both = {"KUBECONFIG": "a:b"}
    only_context = {"current-context": "other"}
    twice = first | {"users": first["users"] * 2}
    in_folder = kubeconfig({"server": url, "certificate-authority": "../ca.crt"}, {"tokenFile": "token"})
    cases = {name: ({"config": kubeconfig(cluster, {"token": "t"})}, {}, []) for name, cluster in clusters.items()}
    cases |= {name: ({"config": kubeconfig(good, user)}, {}, []) for name, user in users.items()}
    cases |= {
        "YAML with no kind": ({"config": yaml}, {}, []),
        "YAML from Windows": ({"config": "\ufeff" + yaml.replace("\n", "\r\n")}, {}, []),
        "YAML with a second document": ({"config": yaml + "---\n" + json.dumps(second)}, {}, []),
        "YAML that is broken": ({"config": yaml + "\t- ["}, {}, []),
        "another kind": ({"config": first | {"kind": "Pod"}}, {}, []),
        "a name given twice": ({"config": twice}, {}, []),
        "a user that is missing": ({"config": first | {"users": None}}, {}, []),
        "the home folder": ({".kube/config": first}, {"KUBECONFIG": ""}, []),
        "the flag over the variable": ({"config": first, "b": second}, {}, ["--kubeconfig", "b"]),
        "the flag names no file": ({"config": first}, {}, ["--kubeconfig", "none"]),
        "the first current context": ({"a": first, "b": second}, both, []),
        "the first user of a name": ({"a": first, "b": kubeconfig(good, ann)}, both, []),
        "a context of the second file": ({"a": first, "b": second}, both, ["--context", "other"]),
        "a context that is missing": ({"config": first}, {}, ["--context", "none"]),
        "only the current context": ({"a": only_context, "b": second | {"current-context": ""}}, both, []),
        "parts in two files": ({"a": first | {"users": []}, "b": {"users": first["users"]}}, both, []),
        "gaps in the list": ({"a": "", "b": first}, {"KUBECONFIG": ":none::a:b:b:"}, []),
        "a broken second file": ({"a": first, "b": "[:"}, both, []),
        "paths from their own file": ({"sub/a": in_folder, "sub/token": "inner"}, {"KUBECONFIG": "sub/a"}, []),
        "a proxy from the variable": (
            {"config": kubeconfig(good | {"server": "https://api.test:6443"}, {"token": "t"})},
            {"HTTPS_PROXY": proxy.url},
            [],
        ),
        "no proxy for loopback": ({"config": first}, {"HTTPS_PROXY": proxy.url}, []),
    }
    shared = pem | {"token": " filed\n", "bundle.crt": pem["other-ca.crt"] + pem["ca.crt"]}
    shared["both.pem"] = pem["ann.crt"] + pem["ann.key"]
    return {name: (shared | files, variables, flags) for name, (files, variables, flags) in cases.items()}


@needs("kubectl", "openssl")
class LikeKubectl(TestCase):
    def observe(self, name):
        """What the servers see of kubectl and of berth: None for one that gives up."""
        with ApiMock([node("n1")]) as mock, Proxy(mock) as proxy, ApiMock([node("n1")], tls=False) as plain:
            files, variables, flags = odd_kubeconfigs(mock, proxy, plain)[name]
            home = self.folder()
            install_plugin(home, credential(token="from-plugin"))
            for path, content in files.items():
                (home / path).parent.mkdir(exist_ok=True)
                (home / path).write_text(content if isinstance(content, str) else json.dumps(content))
            # KUBERNETES_MASTER is where kubectl goes when it finds no cluster.
            env = environment(home, KUBERNETES_MASTER=proxy.url, **{"KUBECONFIG": "config"} | variables)

            def seen(run):
                request = next(iter(mock.asked("nodes") + plain.asked("nodes")), None)
                tunnels = set(proxy.requests)
                mock.requests, plain.requests, proxy.requests = [], [], []
                if run.returncode:
                    return None
                wanted = ("authorization", "impersonate", "accept-encoding")
                headers = [(k.lower(), v) for k, v in request.headers.items() if k.lower().startswith(wanted)]
                return request.path.partition("/api/v1")[0], request.certificate, sorted(headers), tunnels

            argv = [program("kubectl"), "get", "--raw", "/api/v1/nodes", *flags]
            theirs = seen(subprocess.run(argv, env=os.environ | env, cwd=home, input=b"", capture_output=True))
            run = berth("plan", "--live", *flags, env=env, cwd=home)
            return theirs, seen(run), run.stderr

    def test_odd_kubeconfigs(self):
        with ApiMock() as mock:
            names = list(odd_kubeconfigs(mock, mock, mock))
        with ThreadPoolExecutor(2) as pool:
            results = dict(zip(names, pool.map(self.observe, names), strict=True))
        self.assertGreater(sum(theirs is not None for theirs, _, _ in results.values()), len(names) / 2)
        for name, (theirs, ours, errors) in results.items():
            with self.subTest(name):
                if name in BEYOND_KUBECTL:
                    self.assertEqual((ours is not None, theirs), (True, None), errors)
                else:
                    self.assertEqual(ours, theirs, errors)


@needs("openssl")
class SigningIn(TestCase):
    def setUp(self):
        self.mock = self.enterContext(ApiMock([node("n1"), pod("web")]))
        self.home = self.folder()

    def plan(self, user=None, cluster=None, *flags, **variables):
        (self.home / "config").write_text(json.dumps(kubeconfig(self.mock.cluster | (cluster or {}), user)))
        env = environment(self.home, KUBECONFIG=self.home / "config", **variables)
        return berth("plan", "--live", *flags, env=env)

    def assert_plans(self, run):
        self.assertEqual((run.returncode, run.stderr), (0, ""))

    def accept_only(self, token):
        self.mock.script = lambda request: None if request.token == token else failure(401, "Unauthorized")

    def runs(self):
        return (self.home / "runs").read_text().splitlines()

    def test_a_plugin_as_eks_has_it_runs_once_with_its_words_unchanged(self):
        install_plugin(self.home, credential(BETA, token="k8s-aws-v1.x", expirationTimestamp="2999-01-01T00:00:00Z"))
        self.accept_only("k8s-aws-v1.x")
        words = ["--cluster-name", "a b; $(c)", "*"]
        user = plugin(apiVersion=BETA, interactiveMode=None, args=words, env=[{"name": "PROFILE", "value": "prod"}])
        self.assert_plans(self.plan(user))
        info, *rest = self.runs()
        self.assertEqual(
            json.loads(info), {"apiVersion": BETA, "kind": "ExecCredential", "spec": {"interactive": False}}
        )
        self.assertEqual(rest, ["prod", *words])

    def test_a_plugin_as_gke_has_it_is_found_on_the_path_and_told_of_the_cluster(self):
        install_plugin(self.home, credential(token="ya29.x"), name="gke-auth")
        extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}]
        user = plugin(command="gke-auth", provideClusterInfo=True)
        self.assert_plans(self.plan(user, {"extensions": extensions}, PATH=f"{self.home}:{os.environ['PATH']}"))
        self.assertEqual(
            json.loads(self.runs()[0])["spec"]["cluster"], self.mock.cluster | {"config": {"audience": "a"}}
        )

    def test_a_plugin_as_aks_has_it_shows_its_device_code(self):
        script = (
            f"import sys; print('enter the code ABC', file=sys.stderr); print({json.dumps(credential(token='t'))!r})"
        )
        run = self.plan(plugin(command=sys.executable, args=["-c", script], interactiveMode="IfAvailable"))
        self.assertEqual((run.returncode, run.stderr), (0, "enter the code ABC\n"))

    def test_a_plugin_may_give_a_certificate(self):
        certificate, key = ((keys() / name).read_text() for name in ["bob.crt", "bob.key"])
        install_plugin(self.home, credential(clientCertificateData=certificate, clientKeyData=key))
        self.assert_plans(self.plan(plugin()))
        self.assertEqual({request.certificate for request in self.mock.requests}, {"bob"})

    def test_a_plugin_is_asked_again_when_its_token_is_refused(self):
        install_plugin(self.home, credential(token="stale"), credential(token="fresh"))
        self.accept_only("fresh")
        self.assert_plans(self.plan(plugin()))
        self.assertEqual(sum("ExecCredential" in line for line in self.runs()), 2)

    def test_a_plugin_that_fails_is_named_and_nothing_is_sent(self):
        for user, cause in [
            (plugin(command="false"), "plugin false failed with exit status 1"),
            (plugin(command="echo", args=["hunter2"]), "plugin echo printed no ExecCredential"),
            (plugin(command="no-such-plugin", installHint="See the wiki."), "not installed.*See the wiki"),
        ]:
            with self.subTest(cause):
                run = self.plan(user)
                self.assert_refused(run, cause)
                self.assertNotIn("hunter2", run.stderr)
        self.assertEqual(self.mock.requests, [])

    def test_a_token_file_is_read_again_when_its_token_is_refused(self):
        def rotate(request):
            (self.home / "next").write_text("new")
            (self.home / "next").replace(self.home / "token")
            return failure(401)

        (self.home / "token").write_text("old")
        self.mock.page_size = 1
        self.mock.objects.append(pod("db"))
        self.mock.script = lambda r: rotate(r) if "continue" in r.query and r.token == "old" else None
        self.assert_plans(self.plan({"tokenFile": "token"}))
        self.assertEqual([request.token for request in self.mock.asked("pods")], ["old", "old", "new"])

    def test_a_refused_token_is_not_printed(self):
        self.mock.script = lambda request: failure(401, f"bad token {request.token}")
        run = self.plan({"token": "very-secret-token"})
        self.assert_refused(run, f"{self.mock.url} does not accept the kubeconfig's credentials")
        self.assertNotIn("very-secret", run.stderr)

    def test_nothing_is_sent_to_a_server_that_is_not_verified(self):
        for cluster in [{"certificate-authority-data": encoded("other-ca.crt")}, {"tls-server-name": "other.test"}]:
            self.assert_refused(self.plan({"token": "t"}, cluster), self.mock.url, "certificate")
        self.assertEqual(self.mock.requests, [])

    def test_a_proxy_may_have_tls_of_its_own(self):
        with Proxy(self.mock, tls=True) as proxy:
            self.assert_plans(self.plan(cluster={"server": "https://api.test:6443", "proxy-url": proxy.url}))
        self.assertEqual(set(proxy.requests), {("api.test:6443", None)})

    def test_a_redirect_is_not_followed(self):
        elsewhere = self.enterContext(ApiMock())
        self.mock.script = lambda request: (302, b"", {"Location": elsewhere.url + request.path})
        self.assert_refused(self.plan({"token": "t"}), "status 302")
        self.assertEqual(elsewhere.requests, [])

    def test_a_syntax_error_gives_its_line_and_quotes_nothing(self):
        (self.home / "config").write_text("users:\n- user:\n\ttoken: hunter2\n")
        run = berth("plan", "--live", "--kubeconfig", "config", env=environment(self.home), cwd=self.home)
        self.assert_refused(run, "config:3: .* indented with tabs")
        self.assertNotIn("hunter2", run.stderr)

    def test_mistakes_are_named(self):
        self.assert_refused(berth("plan", "--live", env=environment(self.home)), "no kubeconfig at ~/.kube/config")
        self.assert_refused(self.plan(None, None, "--context", "prod"), 'no context "prod"; its contexts: test')
        self.assert_refused(self.plan({"tokenFile": "none"}), 'user "test": `tokenFile`: cannot read')
        self.assert_refused(self.plan(None, None, "--live=false", "--context", "test"), "no effect without --live")
