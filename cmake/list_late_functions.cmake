# Writes late_functions.c: the functions of LIBRARIES, whose names at run time are SONAMES, that ARCHIVES call.
cmake_minimum_required(VERSION 3.25)

if(LIBRARIES)
    execute_process(COMMAND ${NM} --undefined-only --format=just-symbols ${ARCHIVES} OUTPUT_VARIABLE called ERROR_QUIET)
    string(REGEX MATCHALL "[A-Za-z0-9_]+" called "${called}")
    foreach(name IN LISTS called)
        set(is_called_${name} TRUE)
    endforeach()
endif()

set(index 0)
foreach(library soname IN ZIP_LISTS LIBRARIES SONAMES)
    execute_process(COMMAND ${NM} --dynamic --defined-only ${library} OUTPUT_VARIABLE offered ERROR_QUIET)
    string(REGEX MATCHALL " T [A-Za-z0-9_]+" offered "${offered}")
    list(TRANSFORM offered REPLACE " T " "")
    foreach(name IN LISTS offered)
        if(is_called_${name})
            unset(is_called_${name})
            string(APPEND stubs "LATE_STUB(${name}, ${index});\n")
            string(APPEND rows "    {\"${soname}\", \"${name}\"},\n")
            math(EXPR index "${index} + 1")
        endif()
    endforeach()
endforeach()

file(WRITE late_functions.c
     "#include \"cli/late_libraries.h\"\n${stubs}const LateFunction late_functions[] = {\n${rows}    {0},\n};\n")
