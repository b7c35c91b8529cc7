"""What happens to workloads, step by step. tests/data/workloads.txt has what kube-controller-manager makes of each.

After a change here, record it again: BERTH_RECORD=1 python3 tests/e2e/run.py test_workloads.Record
"""

CASES = []
APP = {"app": "a"}
ONE_BY_ONE = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
CLAIMS = [
    {
        "metadata": {"name": "data", "labels": {"own": "label"}},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    }
]
# Zero values, quantities and escapes, all of which must reach a ControllerRevision as Kubernetes spells them.
RICH = {
    "metadata": {"labels": APP | {"empty": ""}, "annotations": {"note": "<é> & \u2028"}},
    "spec": {
        "automountServiceAccountToken": False,
        "terminationGracePeriodSeconds": 0,
        "nodeSelector": {"name": "n1"},
        "securityContext": {"runAsUser": 0},
        "volumes": [{"name": "scratch", "emptyDir": {}}, {"name": "settings", "configMap": {"name": "settings"}}],
        "containers": [
            {
                "name": "c",
                "image": "rich",
                "command": ["sh", "-c", "a && b > c", ""],
                "env": [{"name": "EMPTY"}, {"name": "IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}],
                "ports": [{"name": "http", "containerPort": 80}],
                "resources": {"requests": {"cpu": "0.5", "memory": "1024Mi"}},
                "readinessProbe": {"httpGet": {"port": "http"}},
                "livenessProbe": {"grpc": {"port": 81}},
                "securityContext": {"privileged": False, "capabilities": {}},
                "volumeMounts": [{"name": "scratch", "mountPath": "/scratch"}],
            }
        ],
    },
}


def case(function):
    CASES.append(function)
    return function


def steady(function):
    """Under any load, kube-controller-manager ends each of its steps in the same way."""
    function.is_steady = True
    return function


def template(image, **spec):
    spec |= {"containers": [{"name": "c", "image": image}], "automountServiceAccountToken": False}
    return {"metadata": {"labels": APP}, "spec": spec}


def start(scene, kind, image="v1", meta=None, pod=None, **spec):
    selector = APP if kind == "ReplicationController" else {"matchLabels": APP}
    scene.lets_pods_be_seen()
    scene.make(kind, "a", meta, spec={"selector": selector, "template": template(image, **pod or {}), **spec})
    scene.rests(f"created with {image}")


def change(scene, kind, title, once="", **spec):
    scene.patch(kind, "a", spec=spec)
    scene.rests(title, once)


def roll(scene, kind, image):
    change(scene, kind, f"changed to {image}", template=template(image))


def return_to_rich_template(scene, kind):
    scene.make(kind, "a", spec={"selector": {"matchLabels": APP}, "template": RICH})
    scene.rests("created")
    roll(scene, kind, "v2")
    scene.kubectl(f"rollout undo {kind}/a")
    scene.rests("undone")


def linger(scene):
    pod = scene.pod()
    scene.patch("Pod", pod, metadata={"annotations": {"lingers": ""}})
    return pod


def start_job(scene, restart="Never", **spec):
    scene.make("Job", "a", spec={"template": template("v1", restartPolicy=restart), **spec})
    scene.rests("created")


def end(scene, code, index=None, **more):
    scene.end(scene.pod("" if index is None else f"hostname: a-{index}"), code, **more)
    scene.rests(f"{'a pod' if index is None else f'index {index}'} ends with {code}")


@case
@steady
def deployment_rolls_and_is_undone(scene):
    cause = {"annotations": {"kubernetes.io/change-cause": "first"}}
    start(scene, "Deployment", meta=cause, replicas=1, strategy=ONE_BY_ONE)
    scene.patch("Deployment", "a", metadata={"annotations": {"note": "new"}}, spec={"template": template("v2")})
    scene.rests("changed to v2")
    scene.kubectl("rollout undo deployment/a")
    scene.rests("undone")
    assert "successfully rolled out" in scene.kubectl("rollout status deployment/a")
    assert scene.kubectl("rollout history deployment/a").split()[3:] == ["2", "first", "3", "first"]


@case
def deployment_prunes_its_history(scene):
    start(scene, "Deployment", replicas=0, revisionHistoryLimit=1)
    roll(scene, "Deployment", "v2")
    roll(scene, "Deployment", "v3")
    change(scene, "Deployment", "no history", revisionHistoryLimit=0)


@case
def deployment_pauses(scene):
    start(scene, "Deployment", replicas=1, strategy=ONE_BY_ONE)
    change(scene, "Deployment", "paused with v2", paused=True, template=template("v2"))
    change(scene, "Deployment", "scaled", replicas=2)
    change(scene, "Deployment", "resumed", paused=False)


@case
def deployment_begins_paused(scene):
    start(scene, "Deployment", paused=True)
    change(scene, "Deployment", "resumed", paused=False)


@case
def deployment_misses_its_deadline(scene):
    start(scene, "Deployment", replicas=1)
    roll(scene, "Deployment", "stuck")
    change(scene, "Deployment", "a short deadline", "ProgressDeadlineExceeded", progressDeadlineSeconds=1)
    change(scene, "Deployment", "back to v1", progressDeadlineSeconds=600, template=template("v1"))


@case
def deployment_scales_in_proportion(scene):
    start(scene, "Deployment", replicas=4, strategy={"rollingUpdate": {"maxSurge": 2, "maxUnavailable": 0}})
    roll(scene, "Deployment", "stuck")
    change(scene, "Deployment", "scaled up", replicas=7)
    change(scene, "Deployment", "scaled to zero", replicas=0)


@case
def deployment_recreates(scene):
    start(scene, "Deployment", replicas=1, strategy={"type": "Recreate"})
    old = linger(scene)
    roll(scene, "Deployment", "v2")
    scene.delete("Pod", old, gracePeriodSeconds=0)
    scene.rests("the old pod is gone")


@case
def deployment_waits_for_min_ready_seconds(scene):
    start(scene, "Deployment", replicas=1, minReadySeconds=500)
    change(scene, "Deployment", "a short wait", "NewReplicaSetAvailable", minReadySeconds=1)


@case
def deployment_is_refused_its_pods(scene):
    start(scene, "Deployment", replicas=2, pod={"priorityClassName": "absent"})
    scene.delete("Deployment", "a")
    scene.rests("deleted")


@case
def deployment_is_orphaned_and_made_again(scene):
    start(scene, "Deployment", replicas=1)
    scene.delete("Deployment", "a", propagationPolicy="Orphan")
    scene.rests("orphaned")
    start(scene, "Deployment", replicas=1)


@case
def deployment_has_no_deadline(scene):
    start(scene, "Deployment", progressDeadlineSeconds=2**31 - 1)
    change(scene, "Deployment", "a deadline", progressDeadlineSeconds=600)


@case
def deployment_is_deleted_in_the_foreground(scene):
    start(scene, "Deployment")
    pod = linger(scene)
    scene.delete("Deployment", "a", propagationPolicy="Foreground")
    scene.rests("deleted")
    scene.delete("Pod", pod, gracePeriodSeconds=0)
    scene.rests("its pod is gone")


@case
def deployment_keeps_a_rich_template(scene):
    return_to_rich_template(scene, "Deployment")


@case
def replica_set_changes_its_template(scene):
    start(scene, "ReplicaSet", replicas=1)
    scene.patch("Pod", scene.pod(), metadata={"annotations": {"controller.kubernetes.io/pod-deletion-cost": "-1"}})
    labelled = template("v2") | {"metadata": {"labels": APP | {"more": "labels"}}}
    change(scene, "ReplicaSet", "more labels", replicas=2, template=labelled)
    change(scene, "ReplicaSet", "scaled down", replicas=1)


@case
def replica_set_adopts_and_releases(scene):
    scene.make("Pod", "stray", {"labels": APP}, spec=template("v0")["spec"])
    scene.rests("a stray")
    start(scene, "ReplicaSet", replicas=2)
    scene.patch("Pod", "stray", metadata={"labels": {"app": "other"}})
    scene.rests("relabelled")
    scene.end(scene.pod("image: v1"), 1)
    scene.rests("a pod fails")
    change(scene, "ReplicaSet", "scaled down", replicas=1)


@case
@steady
def replication_controller_scales(scene):
    start(scene, "ReplicationController", replicas=2)
    change(scene, "ReplicationController", "scaled down", replicas=1)


@case
def stateful_set_rolls_by_partition(scene):
    start(scene, "StatefulSet", replicas=2, serviceName="all", meta={"annotations": {"note": "kept"}})
    partition = {"rollingUpdate": {"partition": 1}}
    change(scene, "StatefulSet", "v2 from 1", updateStrategy=partition, template=template("v2"))
    scene.delete("Pod", "a-0")
    scene.rests("a pod below the partition is deleted")
    change(scene, "StatefulSet", "v2 from 0", updateStrategy={"rollingUpdate": {"partition": 0}})
    scene.kubectl("rollout undo statefulset/a")
    scene.rests("undone")


@case
def stateful_set_is_stuck_half_way(scene):
    """With a strategy that has a type and no more, the API server fills in no partition."""
    start(scene, "StatefulSet", replicas=3, updateStrategy={"type": "RollingUpdate"})
    roll(scene, "StatefulSet", "stuck")
    scene.delete("Pod", "a-0")
    scene.rests("the lowest pod is deleted")


@case
def stateful_set_updates_on_delete(scene):
    start(scene, "StatefulSet", replicas=1, updateStrategy={"type": "OnDelete"}, revisionHistoryLimit=0)
    roll(scene, "StatefulSet", "v2")
    scene.delete("Pod", "a-0")
    scene.rests("its pod is deleted")
    roll(scene, "StatefulSet", "v3")


@case
def stateful_set_mends_its_pods(scene):
    start(scene, "StatefulSet", replicas=2, podManagementPolicy="Parallel", ordinals={"start": 5})
    scene.end("a-5", 1)
    scene.rests("a pod fails")
    scene.end("a-6", 0)
    scene.rests("a pod succeeds")
    scene.patch("Pod", "a-5", metadata={"labels": {"statefulset.kubernetes.io/pod-name": None}})
    scene.rests("a pod loses its name")


@case
def stateful_set_keeps_or_sheds_claims(scene):
    start(scene, "StatefulSet", replicas=3, volumeClaimTemplates=CLAIMS)
    change(scene, "StatefulSet", "scaled down", replicas=2)
    policy = {"whenDeleted": "Delete", "whenScaled": "Delete"}
    change(scene, "StatefulSet", "claims are to go", persistentVolumeClaimRetentionPolicy=policy)
    change(scene, "StatefulSet", "scaled down again", replicas=1)
    scene.delete("StatefulSet", "a")
    scene.rests("deleted")


@case
def stateful_set_is_orphaned_and_made_again(scene):
    start(scene, "StatefulSet", replicas=1)
    scene.delete("StatefulSet", "a", propagationPolicy="Orphan")
    scene.rests("orphaned")
    start(scene, "StatefulSet", replicas=1)


@case
def stateful_set_waits_for_a_terminating_pod(scene):
    start(scene, "StatefulSet", replicas=1)
    scene.delete("Pod", linger(scene))
    change(scene, "StatefulSet", "scaled up", replicas=2)
    scene.delete("Pod", "a-0", gracePeriodSeconds=0)
    scene.rests("the pod is gone")


@case
def stateful_set_waits_for_min_ready_seconds(scene):
    start(scene, "StatefulSet", replicas=2, minReadySeconds=500)
    change(scene, "StatefulSet", "a short wait", "availableReplicas: 2", minReadySeconds=1)


@case
@steady
def stateful_set_keeps_a_rich_template(scene):
    return_to_rich_template(scene, "StatefulSet")


@case
@steady
def daemon_set_keeps_a_rich_template(scene):
    return_to_rich_template(scene, "DaemonSet")


@case
def daemon_set_waits_for_a_terminating_pod(scene):
    start(scene, "DaemonSet", pod={"nodeSelector": {"name": "n1"}})
    pod = linger(scene)
    roll(scene, "DaemonSet", "v2")
    scene.delete("Pod", pod, gracePeriodSeconds=0)
    scene.rests("the pod is gone")


@case
def daemon_set_rolls_and_is_undone(scene):
    start(scene, "DaemonSet", pod={"nodeSelector": {"name": "n2"}}, revisionHistoryLimit=1)
    roll(scene, "DaemonSet", "v2")
    scene.kubectl("rollout undo daemonset/a")
    scene.rests("undone")
    roll(scene, "DaemonSet", "v3")


@case
def daemon_set_surges(scene):
    start(scene, "DaemonSet", pod={"nodeSelector": {"name": "n1"}}, updateStrategy=ONE_BY_ONE)
    roll(scene, "DaemonSet", "stuck")
    roll(scene, "DaemonSet", "v2")


@case
def daemon_set_follows_its_selector(scene):
    start(scene, "DaemonSet", pod={"hostNetwork": True}, updateStrategy={"type": "OnDelete"})
    scene.end(scene.pod("[n1]"), 1)
    scene.rests("a pod fails")
    scene.end(scene.pod("[n2]"), 0)
    scene.rests("a pod succeeds")
    change(scene, "DaemonSet", "one node", template=template("v2", nodeSelector={"name": "n3"}))


@case
def job_completes_and_expires(scene):
    start_job(scene, parallelism=2, completions=3)
    for _ in range(3):
        end(scene, 0)
    change(scene, "Job", "expired", ttlSecondsAfterFinished=0)


@case
def job_passes_its_backoff_limit(scene):
    start_job(scene, parallelism=2, completions=2, backoffLimit=1)
    end(scene, 1)
    end(scene, 1)


@case
def job_restarts_too_often(scene):
    start_job(scene, restart="OnFailure", backoffLimit=2)
    scene.patch("Pod", scene.pod(), status={"containerStatuses": [{"name": "c", "restartCount": 2}]})
    scene.rests("two restarts")


@case
def job_is_suspended_and_runs_out_of_time(scene):
    start_job(scene, suspend=True)
    change(scene, "Job", "resumed", suspend=False)
    change(scene, "Job", "suspended", suspend=True)
    change(scene, "Job", "resumed again", suspend=False)
    change(scene, "Job", "a short deadline", "DeadlineExceeded", activeDeadlineSeconds=1)


@case
def job_is_a_work_queue(scene):
    start_job(scene, parallelism=3)
    change(scene, "Job", "narrowed", parallelism=2)
    end(scene, 0)
    end(scene, 1)


@case
def job_follows_its_failure_policy(scene):
    rules = [
        {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]},
        {"action": "FailJob", "onExitCodes": {"operator": "In", "values": [42]}},
    ]
    start_job(scene, podFailurePolicy={"rules": rules})
    end(scene, 137, conditions=[{"type": "DisruptionTarget", "status": "True"}])
    end(scene, 1)
    end(scene, 42)


@case
@steady
def job_has_a_limit_for_each_index(scene):
    start_job(scene, completionMode="Indexed", completions=2, parallelism=2, backoffLimitPerIndex=1)
    end(scene, 1, index=0)
    end(scene, 1, index=0)
    end(scene, 0, index=1)


@case
def job_succeeds_by_policy(scene):
    policy = {"rules": [{"succeededIndexes": "1"}]}
    start_job(scene, completionMode="Indexed", completions=3, parallelism=2, successPolicy=policy)
    end(scene, 0, index=0)
    end(scene, 0, index=1)


@case
def job_waits_for_a_terminating_pod(scene):
    start_job(scene, podReplacementPolicy="Failed")
    pod = linger(scene)
    scene.delete("Pod", pod)
    scene.rests("its pod is deleted")
    scene.end(pod, 137)
    scene.rests("the pod ends")


@case
def job_fails_only_once_its_pods_are_gone(scene):
    start_job(scene, backoffLimit=0)
    pod = linger(scene)
    scene.delete("Pod", pod)
    scene.rests("its pod is deleted")
    scene.delete("Pod", pod, gracePeriodSeconds=0)
    scene.rests("the pod is gone")


@case
def job_loses_indexes(scene):
    start_job(scene, completionMode="Indexed", completions=3, parallelism=3)
    end(scene, 0, index=2)
    change(scene, "Job", "one index", completions=1, parallelism=1)


@case
def job_has_nothing_to_do(scene):
    start_job(scene, completions=0)


@case
def job_is_orphaned(scene):
    start_job(scene)
    scene.delete("Job", "a", propagationPolicy="Orphan")
    scene.rests("orphaned")
