# The Debian package: cmake --build build --target package

set(BERTH_MAINTAINER "The berth project <maintainers@berth.invalid>" CACHE STRING "Who answers for the Debian package")
set(debian ${PROJECT_SOURCE_DIR}/packaging/debian)

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT ${BERTH_MAINTAINER})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "plan, explain and run the scheduling of Kubernetes pods")
set(CPACK_PACKAGE_DESCRIPTION_FILE ${debian}/description)
set(CPACK_PRE_BUILD_SCRIPTS ${debian}/follow_policy.cmake)
set(CPACK_POST_BUILD_SCRIPTS ${debian}/repack.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE none) # Until it is repacked.
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${debian}/postinst ${debian}/prerm ${debian}/postrm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_BERTH_LATE_FUNCTIONS ${PROJECT_BINARY_DIR}/late_functions.c)
set(CPACK_PROJECT_CONFIG_FILE ${debian}/depend_on_late_libraries.cmake)
# For a kubeconfig that names no authority, and for the time zones of CronJobs.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, tzdata")
# Only real nodes need these. apt would install them if they were recommended.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "containerd, runc, containernetworking-plugins, nftables, iptables, iproute2")

include(CPack)
