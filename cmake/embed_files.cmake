# Writes NAME.c, with a string that holds the given files: cmake -DNAME=html_style "-DFILES=a;b" -P embed_files.cmake

set(bytes "")
foreach(file IN LISTS FILES)
    file(READ ${file} hex HEX)
    string(APPEND bytes ${hex})
endforeach()
string(REGEX REPLACE "(..)" "\\\\x\\1" bytes ${bytes})
if(BINARY)
    set(size "#include <stddef.h>\nconst size_t ${NAME}_size = sizeof ${NAME} - 1;\n")
else() # A browser drops carriage returns, and would then find another hash than the one that the page allows.
    string(REPLACE "\\x0d" "" bytes ${bytes})
endif()
file(WRITE ${NAME}.c "const char ${NAME}[] = \"${bytes}\";\n${size}")
