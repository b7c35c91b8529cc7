/* Which logins of a pod's imagePullSecrets are for an image. */
#pragma once
#include "agent/setup/subject.h"

/* Those for the longest path come first. */
RegistryLogins logins_for_image(Subject *pod, const char *image);
