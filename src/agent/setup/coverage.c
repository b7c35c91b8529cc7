#include "agent/setup/coverage.h"

/* Each list is of words, between spaces. */
static const struct {
    const char *kind, *honoured, *harmless;
} accepted[] = {
    {"PodSpec",
     "volumes initContainers containers restartPolicy terminationGracePeriodSeconds activeDeadlineSeconds dnsPolicy "
     "nodeSelector serviceAccountName nodeName hostNetwork hostPID hostIPC shareProcessNamespace securityContext "
     "imagePullSecrets hostname subdomain hostAliases priorityClassName priority dnsConfig readinessGates "
     "enableServiceLinks overhead setHostnameAsFQDN os hostUsers resources",
     /* These are for the API server, the scheduler or the node's admission. An ephemeral container comes to a pod that
      * already runs, so it gets a warning and the pod goes on. */
     "serviceAccount automountServiceAccountToken affinity schedulerName tolerations preemptionPolicy "
     "topologySpreadConstraints schedulingGates ephemeralContainers"},
    {"PodOS", "name"},
    {"PodReadinessGate", "conditionType"},
    {"LocalObjectReference", "name"},
    {"HostAlias", "ip hostnames"},
    {"PodDNSConfig", "nameservers searches options"},
    {"PodDNSConfigOption", "name value"},

    {"Container",
     "name image command args workingDir ports envFrom env resources resizePolicy restartPolicy volumeMounts "
     "volumeDevices livenessProbe readinessProbe startupProbe lifecycle terminationMessagePath "
     "terminationMessagePolicy imagePullPolicy securityContext stdin stdinOnce tty"},
    {"ContainerPort", "name hostPort containerPort protocol hostIP"},
    {"ContainerResizePolicy", "resourceName restartPolicy"},
    {"ResourceRequirements", "limits requests"},
    {"EnvFromSource", "prefix configMapRef secretRef"},
    {"ConfigMapEnvSource", "name optional"},
    {"SecretEnvSource", "name optional"},
    {"EnvVar", "name value valueFrom"},
    {"EnvVarSource", "fieldRef resourceFieldRef configMapKeyRef secretKeyRef"},
    {"ObjectFieldSelector", "fieldPath", "apiVersion"},
    {"ResourceFieldSelector", "containerName resource divisor"},
    {"ConfigMapKeySelector", "name key optional"},
    {"SecretKeySelector", "name key optional"},
    {"VolumeMount", "name readOnly recursiveReadOnly mountPath subPath mountPropagation subPathExpr"},
    {"VolumeDevice", "name devicePath"},

    {"Probe", "exec httpGet tcpSocket grpc initialDelaySeconds timeoutSeconds periodSeconds successThreshold "
              "failureThreshold terminationGracePeriodSeconds"},
    {"Lifecycle", "postStart preStop"},
    {"LifecycleHandler", "exec httpGet tcpSocket sleep"},
    {"ExecAction", "command"},
    {"HTTPGetAction", "path port host scheme httpHeaders"},
    {"HTTPHeader", "name value"},
    {"TCPSocketAction", "port host"},
    {"GRPCAction", "port service"},
    {"SleepAction", "seconds"},

    {"PodSecurityContext",
     "seLinuxOptions windowsOptions runAsUser runAsGroup runAsNonRoot supplementalGroups supplementalGroupsPolicy "
     "fsGroup sysctls fsGroupChangePolicy seccompProfile appArmorProfile",
     "seLinuxChangePolicy"},
    {"SecurityContext", "capabilities privileged seLinuxOptions windowsOptions runAsUser runAsGroup runAsNonRoot "
                        "readOnlyRootFilesystem allowPrivilegeEscalation procMount seccompProfile appArmorProfile"},
    {"WindowsSecurityContextOptions", "hostProcess", "gmsaCredentialSpecName gmsaCredentialSpec runAsUserName"},
    {"Capabilities", "add drop"},
    {"SeccompProfile", "type localhostProfile"},
    {"AppArmorProfile", "type localhostProfile"},
    {"Sysctl", "name value"},

    {"Volume", "name hostPath emptyDir secret persistentVolumeClaim downwardAPI configMap projected ephemeral"},
    {"HostPathVolumeSource", "path type"},
    {"EmptyDirVolumeSource", "medium sizeLimit"},
    {"PersistentVolumeClaimVolumeSource", "claimName readOnly"},
    {"EphemeralVolumeSource", "", "volumeClaimTemplate"},
    {"SecretVolumeSource", "secretName items defaultMode optional"},
    {"ConfigMapVolumeSource", "name items defaultMode optional"},
    {"KeyToPath", "key path mode"},
    {"DownwardAPIVolumeSource", "items defaultMode"},
    {"DownwardAPIVolumeFile", "path fieldRef resourceFieldRef mode"},
    {"ProjectedVolumeSource", "sources defaultMode"},
    {"VolumeProjection", "secret downwardAPI configMap serviceAccountToken"},
    {"SecretProjection", "name items optional"},
    {"ConfigMapProjection", "name items optional"},
    {"DownwardAPIProjection", "items"},
    {"ServiceAccountTokenProjection", "audience expirationSeconds path"},
};

static const struct {
    const char *kind, *fields;
    const char *value; /* A pattern, where only some values are refused. */
    const char *lack;
} refused[] = {
    {"PodSpec", "runtimeClassName", NULL, "runtime classes"},
    {"PodSpec", "resourceClaims", NULL, "dynamic resource allocation"},
    {"PodSpec", "hostnameOverride", NULL, "this alpha feature"},
    {"PodSpec", "hostUsers", "false", "user namespaces"},
    {"Container", "restartPolicyRules", NULL, "this alpha feature"},
    {"ResourceRequirements", "claims", NULL, "dynamic resource allocation"},
    {"EnvVarSource", "fileKeyRef", NULL, "this alpha feature"},
    {"Lifecycle", "stopSignal", NULL, "this alpha feature"},
    {"VolumeMount", "recursiveReadOnly", "Enabled", "recursive read-only mounts"},
    {"PodSecurityContext", "supplementalGroupsPolicy", "Strict", "leaving out the image's groups"},
    {"SecurityContext", "procMount", "Unmasked", "user namespaces, which an unmasked /proc needs"},
    {"SELinuxOptions", "user role type level", NULL, "SELinux"},
    {"WindowsSecurityContextOptions", "hostProcess", "true", "Windows containers"},
    {"EmptyDirVolumeSource", "medium", "HugePages*", "volumes of huge pages"},
    {"VolumeProjection", "clusterTrustBundle podCertificate", NULL, "this kind of source"},
    {"Volume",
     "gcePersistentDisk awsElasticBlockStore gitRepo nfs iscsi glusterfs rbd flexVolume cinder cephfs flocker fc "
     "azureFile vsphereVolume quobyte azureDisk photonPersistentDisk portworxVolume scaleIO storageos csi image",
     NULL, "this type of volume"},
};

static bool has_word(const char *list, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = list; at && length && (at = strstr(at, word)); at += length) {
        if ((at == list || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    }
    return false;
}

/* What berth lacks for a field with this text, or NULL. */
static const char *lack_of(const Message *message, const char *field, const char *text)
{
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        if (g_str_equal(refused[i].kind, schema_kind_of(message)) && has_word(refused[i].fields, field) &&
            (!refused[i].value || g_pattern_match_simple(refused[i].value, text)))
            return refused[i].lack;
    }
    return NULL;
}

Fate coverage_fate(const Message *message, const char *field)
{
    for (size_t i = 0; i < G_N_ELEMENTS(accepted); i++) {
        if (!g_str_equal(accepted[i].kind, schema_kind_of(message)))
            continue;
        if (has_word(accepted[i].honoured, field))
            return FATE_HONOURED;
        if (has_word(accepted[i].harmless, field))
            return FATE_HARMLESS;
    }
    return lack_of(message, field, "") ? FATE_REFUSED : FATE_UNLISTED;
}

static bool says_nothing(const Value *value)
{
    return value->type == VALUE_NULL || (value->type == VALUE_LIST && !value->first) ||
           (value->type == VALUE_STRING && !value->length);
}

/* A command or a path would be cut off there. */
static bool has_nul(const Value *value)
{
    VALUE_EACH (item, value_is(value, VALUE_LIST) ? value : NULL) {
        if (has_nul(item))
            return true;
    }
    return value_is(value, VALUE_STRING) && memchr(value->text, 0, value->length);
}

/* Returns the rest of the message after the path of object. */
static const char *check(Arena *arena, const Message *message, const Value *object)
{
    VALUE_EACH (member, object) {
        Fate fate = coverage_fate(message, member->key);
        if (fate == FATE_HARMLESS || says_nothing(member))
            continue;
        if (has_nul(member))
            return arena_printf(arena, ".%s cannot be honoured: it holds a NUL byte", member->key);
        const char *text = value_is(member, VALUE_BOOL) ? (member->boolean ? "true" : "false") : value_text(member);
        const char *lack = fate == FATE_UNLISTED ? "this field" : lack_of(message, member->key, text);
        if (lack)
            return arena_printf(arena, ".%s%s%s cannot be honoured: berth does not support %s", member->key,
                                *text ? "=" : "", text, lack);
        const Message *inner = schema_member(message, member->key)->message;
        const char *rest;
        if (inner && value_is(member, VALUE_MAP) && (rest = check(arena, inner, member)))
            return arena_printf(arena, ".%s%s", member->key, rest);
        size_t index = 0;
        VALUE_EACH (item, inner && value_is(member, VALUE_LIST) ? member : NULL) {
            if ((rest = check(arena, inner, item)))
                return arena_printf(arena, ".%s[%zu]%s", member->key, index, rest);
            index++;
        }
    }
    return NULL;
}

const char *coverage_refusal(const Subject *pod)
{
    if (pod->site->options.has_systemd_cgroups && value_first(value_at(pod->spec, "resources.limits")))
        return "spec.resources.limits cannot be honoured: berth limits a whole pod only with --cgroup-driver=cgroupfs";
    const char *rest = check(pod->arena, schema_message("core.v1.PodSpec"), pod->spec);
    return rest ? arena_printf(pod->arena, "spec%s", rest) : NULL;
}
