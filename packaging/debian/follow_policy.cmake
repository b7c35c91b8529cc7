# CPack runs this on the staged files, for what Debian's policy asks beyond `cmake --install`.

set(share "${CPACK_TEMPORARY_DIRECTORY}/usr/share")

# CPack itself would only mention it, and build a package that depends on nothing.
find_program(shlibdeps dpkg-shlibdeps REQUIRED)

file(COPY "${CMAKE_CURRENT_LIST_DIR}/copyright" DESTINATION "${share}/doc/berth")

string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC) # Or $SOURCE_DATE_EPOCH.
file(WRITE "${share}/doc/berth/changelog" "berth (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium

  * Version ${CPACK_PACKAGE_VERSION}. The history of the sources lists the changes.

 -- ${CPACK_PACKAGE_CONTACT}  ${date}
")

file(GLOB pages "${share}/man/man1/*.1")
execute_process(COMMAND gzip -9n "${share}/doc/berth/changelog" ${pages} COMMAND_ERROR_IS_FATAL ANY)

# Debian's zsh looks in site-functions only under /usr/local.
file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")

# Whatever the umask of who builds it.
execute_process(COMMAND chmod -R u=rwX,go=rX "${CPACK_TEMPORARY_DIRECTORY}/usr" COMMAND_ERROR_IS_FATAL ANY)
