# What `cmake --install` puts where.

include(GNUInstallDirs)
install(TARGETS berth)
install(FILES ${PROJECT_BINARY_DIR}/kubectl-berth TYPE BIN)
