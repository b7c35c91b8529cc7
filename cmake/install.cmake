# What `cmake --install` puts where. The program itself reads none of the other files.

include(GNUInstallDirs)

install(TARGETS berth)
list(TRANSFORM plugin_names PREPEND ${PROJECT_BINARY_DIR}/ OUTPUT_VARIABLE links)
install(FILES ${links} TYPE BIN)

install(FILES src/cli/help/shells/berth.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME berth)
install(FILES src/cli/help/shells/berth.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _berth)
install(FILES src/cli/help/shells/berth.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

install(FILES README.md TYPE DOC)
install(DIRECTORY docs examples deploy TYPE DOC PATTERN Containerfile EXCLUDE)

# The units name the prefix, which `cmake --install --prefix` may still change.
install(CODE "
    set(program [[$<TARGET_FILE:berth>]])
    set(plugin_names ${plugin_names})
    set(units [[${PROJECT_SOURCE_DIR}/packaging/systemd]])
    set(bindir [[${CMAKE_INSTALL_BINDIR}]])
    set(mandir [[${CMAKE_INSTALL_MANDIR}]])")
install(SCRIPT cmake/install_generated.cmake)
