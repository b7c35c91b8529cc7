#pragma once

#define DEFAULT_ACCOUNT "default"
#define ROOT_CA_CONFIG_MAP "kube-root-ca.crt"
