# Which libraries a release loads only on demand: see src/cli/late_libraries.h.

set(late_libraries "")
set(late_sonames "")
if(CMAKE_BUILD_TYPE STREQUAL Release AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND CMAKE_SIZEOF_VOID_P EQUAL 8
   AND NOT BERTH_SANITIZE)
    foreach(library IN LISTS OPENSSL_LINK_LIBRARIES SQLITE_LINK_LIBRARIES EVENT_LINK_LIBRARIES NGHTTP2_LINK_LIBRARIES
                             ZLIB_LINK_LIBRARIES)
        execute_process(COMMAND ${CMAKE_READELF} --dynamic ${library} OUTPUT_VARIABLE section ERROR_QUIET)
        # The loader would not find one that lies elsewhere.
        get_filename_component(folder ${library} DIRECTORY)
        if(folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES AND section MATCHES "\\(SONAME\\)[^[]*\\[([^]]+)\\]")
            list(APPEND late_libraries ${library})
            list(APPEND late_sonames ${CMAKE_MATCH_1})
        endif()
    endforeach()
endif()

set(callers net client store server runner agent fleet cli)
list(TRANSFORM callers REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archives)
add_custom_command(OUTPUT late_functions.c DEPENDS cmake/list_late_functions.cmake ${callers} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DARCHIVES=${archives}" "-DLIBRARIES=${late_libraries}"
                           "-DSONAMES=${late_sonames}" -P ${PROJECT_SOURCE_DIR}/cmake/list_late_functions.cmake)
# Link-time optimization would hide what the assembler defines.
set_source_files_properties(late_functions.c PROPERTIES COMPILE_OPTIONS -fno-lto)
target_sources(berth PRIVATE late_functions.c)
# The libraries are still offered to the linker, which takes one only if the list lacks something that is called.
target_link_options(berth PRIVATE LINKER:--as-needed)
