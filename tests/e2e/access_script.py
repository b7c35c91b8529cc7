"""Requests about access, which test_access plays to berth and to kube-apiserver. Each answer is noted under a title."""

import base64
import contextlib
import json
import re

import support  # noqa: F401  It makes tools/ importable.

from kube import TOKEN, Client, make, wait_for

RBAC = "rbac.authorization.k8s.io/v1"
GROUPS = {
    "deployments": "apps",
    "jobs": "batch",
    "leases": "coordination.k8s.io",
    "csinodes": "storage.k8s.io",
    "storageclasses": "storage.k8s.io",
    "widgets": "example.test",
    "tokenreviews": "authentication.k8s.io",
    "selfsubjectreviews": "authentication.k8s.io",
    **dict.fromkeys(("subjectaccessreviews", "selfsubjectaccessreviews"), "authorization.k8s.io"),
    **dict.fromkeys(("selfsubjectrulesreviews", "localsubjectaccessreviews"), "authorization.k8s.io"),
    **dict.fromkeys(("roles", "rolebindings", "clusterroles", "clusterrolebindings"), "rbac.authorization.k8s.io"),
}
METHODS = {"create": "POST", "update": "PUT", "patch": "PATCH", "delete": "DELETE", "deletecollection": "DELETE"}
NODE = "system:node:n1 system:nodes"
ROBOT = "system:serviceaccount:shop:robot"
UID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
ISSUER = "https://kubernetes.default.svc.cluster.local"


def url(place):
    """From NAMESPACE/RESOURCE/NAME/SUBRESOURCE, of which the first may be empty."""
    namespace, rest = place.split("/", 1)
    group = GROUPS.get(re.split("[/?]", rest)[0])
    return (
        (f"/apis/{group}/v1" if group else "/api/v1") + (f"/namespaces/{namespace}" if namespace else "") + f"/{rest}"
    )


def rule(verbs, resources, names="", group=None):
    groups = [GROUPS.get(resources.split()[0], "") if group is None else group]
    return {"verbs": verbs.split(), "apiGroups": groups, "resources": resources.split(), "resourceNames": names.split()}


def role(name, *rules, kind="Role", **fields):
    return make(RBAC, kind, name, rules=list(rules), **fields)


def binding(name, target, subject, kind="RoleBinding"):
    role_kind, role_name = target.split("/")
    subject_kind, subject_name = subject.split("/")
    subjects = [{"kind": subject_kind, "name": subject_name}]
    return make(RBAC, kind, name, roleRef={"kind": role_kind, "name": role_name}, subjects=subjects)


def pod(name, node=None, meta=None, **spec):
    return make("v1", "Pod", name, meta, spec={"containers": [{"name": "c", "image": "i"}], "nodeName": node, **spec})


def claims_of(token):
    return json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))


class Player:
    def __init__(self, api: Client, stranger: Client):
        """api is the administrator's, and stranger shows no certificate."""
        self.api, self.stranger, self.notes = api, stranger, {}

    def send(self, who, method, path, body=None, content="application/merge-patch+json"):
        """who is "USER GROUP...", a token in a tuple, a list of headers, or None for the administrator."""
        connection = (self.stranger if isinstance(who, tuple) else self.api).connection
        text = b"" if body is None else json.dumps(body).encode()
        headers = [("Authorization", f"Bearer {who[0] if isinstance(who, tuple) else TOKEN}")]
        if isinstance(who, str):
            user, *groups = who.split()
            headers += [("Impersonate-User", user), *(("Impersonate-Group", group) for group in groups)]
        headers += who if isinstance(who, list) else []
        headers += [("Content-Type", content if method == "PATCH" else "application/json")]
        connection.putrequest(method, path)
        for header in [*headers, ("Content-Length", len(text))]:
            connection.putheader(*header)
        connection.endheaders(text)
        response = connection.getresponse()
        if response.status == 200 and "watch=" in path:
            connection.close()
            return 200, {}
        answer = response.read()
        return response.status, json.loads(answer) if answer.startswith(b"{") else {}

    def note(self, title, seen):
        assert title not in self.notes, title
        text = UID.sub("UID", json.dumps(seen))
        self.notes[title] = json.loads(re.sub(r"kube-api-access-\w{5}", "kube-api-access-", text))

    def ask(self, title, who, method, place, body=None, **options):
        status, answer = self.send(who, method, url(place), body, **options)
        self.note(title, [status, answer.get("message")])
        return answer

    def add(self, namespace, obj):
        plural = obj["kind"].lower() + "s"
        status, answer = self.send(None, "POST", url(f"{namespace}/{plural}"), obj)
        assert status == 201, answer
        return answer

    def grant(self, namespace, user, *rules):
        prefix = "" if namespace else "Cluster"
        self.add(namespace, role(user, *rules, kind=f"{prefix}Role"))
        self.add(namespace, binding(user, f"{prefix}Role/{user}", f"User/{user}", f"{prefix}RoleBinding"))

    def review(self, who, verb, place):
        """What `kubectl auth can-i` asks."""
        namespace, resource, name, part = [*place.split("/"), "", ""][:4]
        attributes = {"verb": verb, "group": GROUPS.get(resource, ""), "resource": resource, "subresource": part}
        spec = {"resourceAttributes": {**attributes, "namespace": namespace, "name": name}}
        return self.send(who, "POST", url("/selfsubjectaccessreviews"), {"spec": spec})[1].get("status")

    def wait_until(self, who, verb, place):
        """kube-apiserver decides from caches, one for each kind."""
        wait_for(f"{who} to be let {verb} {place}", lambda: self.review(who, verb, place)["allowed"])


def populate(play):
    for name in ("shop", "other"):
        play.add("", make("v1", "Namespace", name))
        for account in ("default", "robot", "idle"):
            play.add(name, make("v1", "ServiceAccount", account))
        for thing in ("used", "spare", "pull", "far"):
            play.add(name, make("v1", "Secret", thing))
            play.add(name, make("v1", "ConfigMap", thing))
    storage = {"accessModes": ["ReadWriteOnce"]}
    for name in ("used", "spare"):
        wish = {**storage, "volumeName": name, "resources": {"requests": {"storage": "1Gi"}}}
        play.add("shop", make("v1", "PersistentVolumeClaim", name, spec=wish))
        offer = {**storage, "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/x"}}
        play.add(
            "", make("v1", "PersistentVolume", name, spec={**offer, "claimRef": {"namespace": "shop", "name": name}})
        )
    for name in ("n1", "n2"):
        play.add("", make("v1", "Node", name))
        play.add("kube-node-lease", make("coordination.k8s.io/v1", "Lease", name))
    volumes = [
        {"name": "a", "secret": {"secretName": "used"}},
        {"name": "b", "projected": {"sources": [{"configMap": {"name": "used"}}]}},
        {"name": "c", "persistentVolumeClaim": {"claimName": "used"}},
        {"name": "d", "projected": {"sources": [{"serviceAccountToken": {"audience": "vault", "path": "t"}}]}},
    ]
    play.add("shop", pod("far", "n2", volumes=[{"name": "a", "secret": {"secretName": "far"}}]))
    play.add(
        "shop", pod("used", "n1", volumes=volumes, serviceAccountName="robot", imagePullSecrets=[{"name": "pull"}])
    )

    for user, name in (("viewer", "view"), ("editor", "edit"), ("owner", "admin"), ("chief", "cluster-admin")):
        play.add("shop", binding(user, f"ClusterRole/{name}", f"User/{user}"))
    play.add("shop", binding("robot", "ClusterRole/view", "ServiceAccount/robot"))
    play.add("shop", binding("lost-1", "Role/absent", "User/lost"))
    play.add("", binding("lost-2", "ClusterRole/absent", "User/lost", "ClusterRoleBinding"))
    play.add("", binding("auditors", "ClusterRole/view", "Group/auditors", "ClusterRoleBinding"))
    play.grant("", "prober", {"verbs": ["get"], "nonResourceURLs": ["/metrics", "/logs/*"]})
    play.grant("", "scaler", rule("*", "*/scale */status", group="*"))
    play.grant("shop", "binder", rule("create", "rolebindings"), rule("bind", "clusterroles", "edit"))
    play.grant("shop", "climber", rule("create escalate", "roles"))
    play.grant("", "author", rule("create patch", "clusterroles"), rule("get", "pods"))
    play.grant("shop", "patcher", rule("patch update", "configmaps leases", group="*"))
    play.grant("shop", "picky", rule("get list watch update", "secrets configmaps", "used"))
    play.wait_until("picky", "get", "shop/secrets/used")
    play.wait_until("author", "get", "/pods")
    for place in ("shop/pods/used", "/persistentvolumes/used"):
        play.wait_until(NODE, "get", place)
    play.wait_until("system:node:n2 system:nodes", "get", "shop/secrets/far")


USERS = [
    *("nobody", "viewer", "editor", "owner", "chief", "lost", "scaler", "picky", "ann auditors", "ann system:masters"),
    *(ROBOT, "system:serviceaccount:other:robot", "system:kube-scheduler", NODE, "system:node:n1"),
]
DEEDS = """
    get shop/pods/used, get shop/pods/far, get other/pods/used, list shop/pods, list /pods, watch shop/pods
    create shop/pods, patch shop/pods/used, patch shop/pods/used/status, delete shop/pods/used
    deletecollection shop/pods, create shop/pods/used/eviction, create shop/pods/used/binding
    get shop/pods/absent/log, create shop/pods/absent/exec
    get shop/secrets/used, get shop/secrets/pull, get shop/secrets/far, get other/secrets/used, list shop/secrets
    list shop/secrets/used, watch shop/secrets/spare, list /secrets, update shop/secrets/used
    get shop/configmaps/used, watch shop/configmaps/used, get shop/configmaps/spare, create shop/configmaps
    get shop/persistentvolumeclaims/used, get shop/persistentvolumeclaims/spare, list shop/persistentvolumeclaims
    get /persistentvolumes/used, get /persistentvolumes/spare, delete /persistentvolumes/used
    create shop/serviceaccounts/robot/token, create shop/serviceaccounts/idle/token, get shop/serviceaccounts/robot
    list shop/deployments, create shop/deployments, patch shop/deployments/d/scale, delete shop/jobs/j
    list shop/roles, create shop/rolebindings, list /clusterroles, create shop/resourcequotas, list /services
    get /nodes/n1, get /nodes/n2, patch /nodes/n1/status, delete /nodes/n1, list /namespaces, list /storageclasses
    update kube-node-lease/leases/n1, update kube-node-lease/leases/n2, get kube-system/leases/kube-scheduler
    list kube-node-lease/leases, get /csinodes/n2, create shop/events, create /tokenreviews, list shop/widgets
"""


def table(play):
    """Each deed is asked about, and then tried. A write is a dry run, whose body need not be sound."""
    for who in USERS:
        for verb, place in (deed.split() for deed in re.split("[,\n]", DEEDS) if deed.strip()):
            path, query = url(place), ["dryRun=All"] if verb in METHODS else ["watch=1"] * (verb == "watch")
            if verb in ("list", "watch") and place.count("/") == 2:
                path, name = path.rsplit("/", 1)
                query.append(f"fieldSelector=metadata.name%3D{name}")
            body = {} if verb in ("create", "update", "patch") else None
            status, answer = play.send(who, METHODS.get(verb, "GET"), f"{path}?{'&'.join(query)}", body)
            refusal = answer if status == 403 and " cannot " in answer["message"] else None
            review = play.review(who, verb, place)
            assert review["allowed"] == (not refusal), (who, verb, place, review, answer)
            play.note(f"{who}: {verb} {place}", [review["allowed"], refusal and review, refusal])
    for who in ("nobody", "prober", "chief", ROBOT, "system:anonymous", "ann system:monitoring"):
        for path in ("/api", "/apis/apps/v1", "/version", "/healthz", "/logs/x/y", "/nothing", "/openid/v1/jwks"):
            status, answer = play.send(who, "GET", path)
            play.note(f"{who}: get {path}", answer if status == 403 else None)
    for who in ("viewer", "chief", "nobody"):
        play.ask(f"{who} reads the namespace", who, "GET", "/namespaces/shop")
    play.ask("a node lists its pods", NODE, "GET", "/pods?fieldSelector=spec.nodeName%3Dn1")
    play.ask("a node lists another's pods", NODE, "GET", "/pods?fieldSelector=spec.nodeName%3Dn2")
    play.ask("a node lists the others' pods", NODE, "GET", "/pods?fieldSelector=spec.nodeName!%3Dn1")
    play.ask("a list of the other names", "picky", "GET", "shop/secrets?fieldSelector=metadata.name!%3Dused")
    fresh, apply = make("v1", "ConfigMap", "fresh"), "application/apply-patch+yaml"
    play.ask(
        "an apply that would create", "patcher", "PATCH", "shop/configmaps/fresh?fieldManager=m", fresh, content=apply
    )
    play.ask(
        "an update that would create", "patcher", "PUT", "shop/leases/l", make("coordination.k8s.io/v1", "Lease", "l")
    )


def reviews(play):
    for who, place in (("viewer", "shop/pods"), (ROBOT, "shop/pods"), ("ann auditors", "/pods"), (NODE, "/services")):
        play.note(f"why {who} may", play.review(who, "list", place))
    for who in ("nobody", "picky", "owner", "lost", NODE):
        status = play.send(who, "POST", url("/selfsubjectrulesreviews"), {"spec": {"namespace": "shop"}})[1]["status"]
        # kube-apiserver has them in no set order, and a node has more on berth.
        rules = sorted(json.dumps(one) for one in status.pop("resourceRules") + status.pop("nonResourceRules"))
        play.note(f"the rules of {who}", [status, rules if who != NODE else None])
    play.ask("rules of no namespace", "nobody", "POST", "/selfsubjectrulesreviews", {"spec": {}})
    spec = {"user": "viewer", "resourceAttributes": {"verb": "get", "resource": "pods", "namespace": "shop"}}
    play.note(
        "a local review", play.send("owner", "POST", url("shop/localsubjectaccessreviews"), {"spec": spec})[1]["status"]
    )
    play.note(
        "of another namespace", play.send(None, "POST", url("other/localsubjectaccessreviews"), {"spec": spec})[0]
    )


def impersonation(play):
    def whoami(title, who):
        status, answer = play.send(who, "POST", url("/selfsubjectreviews"), {})
        play.note(title, [status, answer["status"] if status == 201 else None])

    for who in ("ann", "ann a b", ROBOT, f"{ROBOT} a", "ann system:authenticated", "system:serviceaccount:x"):
        whoami(f"as {who}", who)
    whoami("with all", [("Impersonate-User", "a"), ("Impersonate-Uid", "7"), ("Impersonate-Extra-X%2fY", "z")])
    play.note("a group alone is refused", play.send([("Impersonate-Group", "a")], "GET", "/api")[0] >= 400)


def escalation(play):
    def attempt(title, who, namespace, obj):
        play.ask(title, who, "POST", f"{namespace}/{obj['kind'].lower()}s?dryRun=All", obj)

    attempt("a role of what is held", "owner", "shop", role("r", rule("get list", "pods secrets", "a b")))
    attempt("a role of more", "owner", "shop", role("r", rule("get list", "pods nodes"), rule("get", "nodes", "b a")))
    attempt("a role of all verbs", "owner", "shop", role("r", rule("*", "pods")))
    attempt("with escalate", "climber", "shop", role("r", rule("*", "*", group="*")))
    attempt("a binding of less", "owner", "shop", binding("b", "ClusterRole/edit", "User/x"))
    attempt("a binding of more", "owner", "shop", binding("b", "ClusterRole/cluster-admin", "User/owner"))
    attempt("a binding of nothing", "owner", "shop", binding("b", "Role/absent", "User/x"))
    attempt("with bind", "binder", "shop", binding("b", "ClusterRole/edit", "User/x"))
    attempt("with bind for another role", "binder", "shop", binding("b", "Role/picky", "User/x"))
    attempt(
        "a path", "author", "", role("r", {"verbs": ["get"], "nonResourceURLs": ["/api", "/x*"]}, kind="ClusterRole")
    )
    selectors = {"clusterRoleSelectors": [{"matchLabels": {"a": "b"}}]}
    attempt("an aggregation", "author", "", role("r", kind="ClusterRole", aggregationRule=selectors))
    more = {"rules": [rule("get", "nodes")]}
    play.ask("a change to a role", "owner", "PATCH", "shop/roles/picky?dryRun=All", more)
    play.ask("one's own role", "author", "PATCH", "/clusterroles/author?dryRun=All", more)
    play.ask("a finalizer", "author", "PATCH", "/clusterroles/prober?dryRun=All", {"metadata": {"finalizers": ["a/b"]}})
    play.ask("a label", "author", "PATCH", "/clusterroles/prober?dryRun=All", {"metadata": {"labels": {"a": "b"}}})


def aggregation(play):
    def gathering(name, label, own):
        selectors = {"clusterRoleSelectors": [{"matchLabels": {label: "true"}}]}
        return make(RBAC, "ClusterRole", name, {"labels": {own: "true"}}, aggregationRule=selectors)

    play.add("", gathering("gadgets", "gadget", "rbac.authorization.k8s.io/aggregate-to-view"))
    play.add("", make(RBAC, "ClusterRole", "part", {"labels": {"gadget": "true"}}, rules=[rule("get", "gadgets")]))
    play.wait_until("owner", "get", "shop/gadgets")
    for name in ("gadgets", "view", "admin"):
        play.note(f"the rules of {name}", play.send(None, "GET", url(f"/clusterroles/{name}"))[1]["rules"])
    play.send(None, "DELETE", url("/clusterroles/gadgets"))
    wait_for("the rule to go", lambda: not play.review("owner", "get", "shop/gadgets")["allowed"])


def node_writes(play):
    def attempt(title, method, place, body=None, who=NODE):
        play.ask(title, who, method, f"{place}?dryRun=All", body)

    def labelled(**labels):
        return {"metadata": {"labels": labels}}

    third = "system:node:n3 system:nodes"
    for name in ("n1", "n2"):
        attempt(f"the status of {name}", "PATCH", f"/nodes/{name}/status", {"status": {"phase": "Running"}})
        attempt(f"a label on {name}", "PATCH", f"/nodes/{name}", labelled(disk="ssd"))
        attempt(f"the lease of {name}", "PATCH", f"kube-node-lease/leases/{name}", {"spec": {"holderIdentity": "n1"}})
    for key in ("node-role.kubernetes.io/x", "k8s.io/x", "node.kubernetes.io/x", "kubernetes.io/os", "xk8s.io/x"):
        attempt(f"the label {key}", "PATCH", "/nodes/n1/status", labelled(**{key: "a"}))
        attempt(f"a new node with {key}", "POST", "/nodes", make("v1", "Node", "n3", {"labels": {key: "a"}}), third)
    attempt("another's new node", "POST", "/nodes", make("v1", "Node", "n3"))
    attempt("a taint", "PATCH", "/nodes/n1", {"spec": {"taints": [{"key": "a", "effect": "NoSchedule"}]}})
    owner = {"apiVersion": "v1", "kind": "Node", "name": "n1", "controller": True}
    owner["uid"] = play.send(None, "GET", url("/nodes/n1"))[1]["metadata"]["uid"]
    attempt("an owner", "PATCH", "/nodes/n1", {"metadata": {"ownerReferences": [owner]}})
    for who in (NODE, third):
        attempt(
            f"a new lease by {who}",
            "POST",
            "kube-node-lease/leases",
            make("coordination.k8s.io/v1", "Lease", "n3"),
            who,
        )
    for name in ("used", "far"):
        attempt(f"the status of pod {name}", "PATCH", f"shop/pods/{name}/status", {"status": {"phase": "Running"}})
        attempt(f"the labels of pod {name}", "PATCH", f"shop/pods/{name}/status", labelled(a="b"))
        attempt(f"deleting pod {name}", "DELETE", f"shop/pods/{name}")
        attempt(f"evicting pod {name}", "POST", f"shop/pods/{name}/eviction", make("policy/v1", "Eviction", name))
    attempt(
        "a claim's size", "PATCH", "shop/persistentvolumeclaims/used/status", {"status": {"capacity": {"storage": "2"}}}
    )
    mirror = {"annotations": {"kubernetes.io/config.mirror": "x"}}
    owned = {**mirror, "ownerReferences": [owner]}
    environment = [{"name": "c", "image": "i", "envFrom": [{"configMapRef": {"name": "far"}}]}]
    for title, made in {
        "a pod": pod("p", "n1"),
        "a mirror pod": pod("p", "n1", owned),
        "with no owner": pod("p", "n1", mirror),
        "on another node": pod("p", "n2", owned),
        "with a secret": pod("p", "n1", owned, volumes=[{"name": "v", "secret": {"secretName": "far"}}]),
        "with a map": pod("p", "n1", owned, containers=environment),
        "with an account": pod("p", "n1", owned, serviceAccountName="idle"),
    }.items():
        attempt(f"a node creates {title}", "POST", "shop/pods", made)
    play.add("shop", pod("static", "n1", mirror))
    confined = "container.apparmor.security.beta.kubernetes.io/c"
    for name, key, value in (
        ("used", "kubernetes.io/config.mirror", "x"),
        ("used", confined, "unconfined"),
        ("static", "kubernetes.io/config.mirror", "y"),
        ("static", "kubernetes.io/config.mirror", None),
    ):
        patch = {"metadata": {"annotations": {key: value}}}
        attempt(f"{key}={value} on {name}", "PATCH", f"shop/pods/{name}", patch, None)
        attempt(f"{key}={value} on {name}, by its node", "PATCH", f"shop/pods/{name}/status", patch)


def tokens(play):
    def request(title, account="robot", who=None, **spec):
        return play.ask(title, who, "POST", f"shop/serviceaccounts/{account}/token", {"spec": spec})

    def review(token, **spec):
        return play.send(None, "POST", url("/tokenreviews"), {"spec": {"token": token, **spec}})[1]["status"]

    def bond(kind, name, **more):
        return {"apiVersion": "v1", "kind": kind, "name": name, **more}

    def own(name):
        return bond("Pod", name, uid=play.send(None, "GET", url(f"shop/pods/{name}"))[1]["metadata"]["uid"])

    request("too short", expirationSeconds=599)
    request("too long", expirationSeconds=2**32 + 1)
    request("of no account", "absent")
    for title, bound in {
        "no pod": bond("Pod", "absent"),
        "a pod of another account": bond("Pod", "far"),
        "an earlier pod": bond("Pod", "used", uid="1"),
        "a map": bond("ConfigMap", "used"),
    }.items():
        request(f"bound to {title}", boundObjectRef=bound)
    request("by a node, unbound", who=NODE)
    request("by a node, with no uid", who=NODE, boundObjectRef=bond("Pod", "used"))
    request("by a node, for another's pod", who=NODE, boundObjectRef=own("far"))
    for audiences in ([], ["vault"], ["bank"], ["vault", "bank"]):
        request(f"by a node, for {audiences}", who=NODE, boundObjectRef=own("used"), audiences=audiences)

    for_vault = request("for another audience", audiences=["vault"])["status"]["token"]
    play.ask("which the server refuses", (for_vault,), "GET", "shop/pods")
    for audiences in ([], ["bank"], ["bank", "vault"]):
        play.note(f"and a review for {audiences}", review(for_vault, audiences=audiences))
    play.note("a review of nonsense", review("nonsense"))

    for kind, place in (
        ("Pod", "shop/pods/used"),
        ("Secret", "shop/secrets/spare"),
        ("Node", "/nodes/n2"),
        (None, None),
    ):
        bound = bond(kind, place.split("/")[-1]) if kind else None
        answer = request(f"bound to a {kind}", boundObjectRef=bound, expirationSeconds=700)
        token = answer["status"]["token"]
        claims = claims_of(token)
        lifetime = [claims.pop("exp") - claims["iat"], claims.pop("nbf") - claims.pop("iat")]
        play.note(f"{kind}: the token", [answer["spec"], claims, lifetime, review(token)])
        play.ask(f"{kind}: allowed", (token,), "GET", "shop/pods")
        play.ask(f"{kind}: not allowed", (token,), "GET", "shop/secrets")
        head, _, signature = token.split(".")
        play.ask(f"{kind}: altered", (f"{head}.{for_vault.split('.')[1]}.{signature}",), "GET", "shop/pods")
        # kube-apiserver trusts a token for ten seconds after it has checked it, so this one is new to it.
        unused = request(f"{kind}: another", boundObjectRef=bound)["status"]["token"]
        play.send(None, "DELETE", url(place or "shop/serviceaccounts/robot"), {"gracePeriodSeconds": 0})
        wait_for("the token to die", lambda: play.send((unused,), "GET", url("shop/pods"))[0] == 401)  # noqa: B023
        play.note(f"{kind}: dead", review(unused))


def token_volumes(play):
    play.add("other", make("v1", "ServiceAccount", "shy", automountServiceAccountToken=False))
    taken = [{"name": "v", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}]
    own = {
        "containers": [{"name": "c", "image": "i", "volumeMounts": taken}],
        "volumes": [{"name": "v", "emptyDir": {}}],
    }
    for title, spec in {
        "plain": {},
        "declined": {"automountServiceAccountToken": False},
        "declined by the account": {"serviceAccountName": "shy"},
        "wanted all the same": {"serviceAccountName": "shy", "automountServiceAccountToken": True},
        "with the path taken": own,
        "with the path taken in one": {**own, "initContainers": [{"name": "i", "image": "i"}]},
        "copied": {"volumes": [{"name": "kube-api-access-bcdfg", "emptyDir": {}}]},
    }.items():
        answer = play.send(None, "POST", url("other/pods?dryRun=All"), pod("p", **spec))[1]
        play.note(f"a pod, {title}", answer["spec"])


def play_all(port, stranger):
    """The notes of each part, by its name."""
    parts = {}
    with contextlib.closing(Client(port)) as api, contextlib.closing(stranger):
        play = Player(api, stranger)
        populate(play)
        for part in (table, reviews, impersonation, escalation, aggregation, node_writes, token_volumes, tokens):
            part(play)
            parts[part.__name__], play.notes = play.notes, {}
    return parts
