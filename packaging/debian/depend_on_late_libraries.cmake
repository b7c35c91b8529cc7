# CPack reads this as it starts. dpkg-shlibdeps sees only the libraries that are linked, not those loaded on demand.

file(READ ${CPACK_BERTH_LATE_FUNCTIONS} functions)
string(REGEX MATCHALL "lib[^\"]*\\.so\\.[0-9.]+" sonames "${functions}")
list(REMOVE_DUPLICATES sonames)
foreach(soname IN LISTS sonames)
    execute_process(COMMAND dpkg-query --search */${soname} OUTPUT_VARIABLE found COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCH "^[^:]+" package "${found}")
    execute_process(COMMAND dpkg-query --show "--showformat=\${source:Upstream-Version} " ${package}
                    OUTPUT_VARIABLE version COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCH "^[^ ]+" version "${version}")
    list(APPEND depends "${package} (>= ${version})")
endforeach()
list(REMOVE_DUPLICATES depends)
list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
