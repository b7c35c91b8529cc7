# CPack runs this on the package. For Installed-Size it has counted each link to the program as a copy.

set(tree "${CPACK_TOPLEVEL_DIRECTORY}/repacked")
file(REMOVE_RECURSE "${tree}")
execute_process(COMMAND dpkg-deb --raw-extract "${CPACK_PACKAGE_FILES}" "${tree}" COMMAND_ERROR_IS_FATAL ANY)

execute_process(COMMAND du -sk --apparent-size usr WORKING_DIRECTORY "${tree}" OUTPUT_VARIABLE usage
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "^[0-9]+" size "${usage}")
file(READ "${tree}/DEBIAN/control" control)
string(REGEX REPLACE "Installed-Size: [0-9]+" "Installed-Size: ${size}" control "${control}")
file(WRITE "${tree}/DEBIAN/control" "${control}")

execute_process(COMMAND chmod 755 "${tree}" "${tree}/DEBIAN" COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND dpkg-deb --root-owner-group -Zgzip -z6 --build "${tree}" "${CPACK_PACKAGE_FILES}" OUTPUT_QUIET
                COMMAND_ERROR_IS_FATAL ANY)
