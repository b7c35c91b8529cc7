/* The forms that names, labels, paths and addresses must have. */
#pragma once
#include <stdbool.h>

/* NULL for a text of the right form; else what is wrong with it, worded to follow the text: "is too long". */
typedef const char *Syntax(const char *text);

Syntax syntax_dns_label;    /* web-1 */
Syntax syntax_service_name; /* The same, starting with a letter. */
Syntax syntax_subdomain;    /* web-1.example.com */
Syntax syntax_search_domain;
Syntax syntax_path_segment;
Syntax syntax_label_key; /* example.com/Tier_1 */
Syntax syntax_annotation_key;
Syntax syntax_label_value;
Syntax syntax_port_name;
Syntax syntax_config_key; /* Of a ConfigMap or a Secret. */
Syntax syntax_env_name;
Syntax syntax_header_name;
Syntax syntax_driver_name;
Syntax syntax_sysctl;
Syntax syntax_ip;
Syntax syntax_cidr;
Syntax syntax_no_backsteps;
Syntax syntax_relative_path;
Syntax syntax_file_path; /* Within a volume that the kubelet fills. */

bool syntax_is_ipv6(const char *address_or_cidr);
