/* The flags that name an etcd, spelled as kube-apiserver spells them. */
#pragma once
#include "cli/settings.h"
#include "store/etcd.h"

extern const Setting etcd_settings[];

/* Without --etcd-servers, options has no members. */
bool etcd_settings_read(Settings settings, Arena *arena, EtcdOptions *options, GError **error);
