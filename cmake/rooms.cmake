# How a folder of src/ becomes a library, with the sources that are generated for it.

# src/ROOM/NAME.proto declares the messages of a peer, and is included as "ROOM/NAME.pb-c.h".
function(add_messages room)
    set(folder ${PROJECT_BINARY_DIR}/messages)
    file(MAKE_DIRECTORY ${folder})
    file(GLOB_RECURSE declarations CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src src/${room}/*.proto)
    foreach(declaration IN LISTS declarations)
        string(REGEX REPLACE "proto$" "pb-c" stem ${folder}/${declaration})
        add_custom_command(OUTPUT ${stem}.c ${stem}.h DEPENDS src/${declaration} VERBATIM
                           COMMAND ${PROTOC_C} --proto_path=${PROJECT_SOURCE_DIR}/src --c_out=${folder} ${declaration})
        target_sources(${room} PRIVATE ${stem}.c)
        target_include_directories(${room} SYSTEM PUBLIC ${folder})
    endforeach()
endfunction()

# A room is a folder of src/, built as one library that links only what it may include.
function(add_room name)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.c)
    list(FILTER sources EXCLUDE REGEX "/main\\.c$")
    add_library(${name} STATIC ${sources})
    target_include_directories(${name} PUBLIC src)
    target_link_libraries(${name} PUBLIC ${ARGN})
    if(NOT CMAKE_C_COMPILER_LAUNCHER) # ccache gives up on precompiled headers.
        target_precompile_headers(${name} PRIVATE <glib.h>)
    endif()
    add_messages(${name})
endfunction()

# Gives a room a C string that holds the files of a folder, one after another.
function(embed room name folder)
    list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/${folder}/ OUTPUT_VARIABLE files)
    add_custom_command(OUTPUT ${name}.c DEPENDS cmake/embed_files.cmake ${files} VERBATIM
                       COMMAND ${CMAKE_COMMAND} -DNAME=${name} "-DFILES=${files}"
                               -P ${PROJECT_SOURCE_DIR}/cmake/embed_files.cmake)
    target_sources(${room} PRIVATE ${name}.c)
endfunction()
