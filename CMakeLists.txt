cmake_minimum_required(VERSION 3.25)
project(berth VERSION 0.1.0 LANGUAGES C)

option(BERTH_TESTS "Build the tests" OFF)
option(BERTH_LINT "Add the static checks and a Release build to the tests" OFF)
option(BERTH_WERROR "Treat compiler warnings as errors" OFF)
option(BERTH_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_FLAGS_RELEASE "-O2 -fno-plt")
# Small functions across files, the value tree's above all, are worth inlining.
include(CheckIPOSupported)
check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE BERTH_VERSION="${PROJECT_VERSION}" BERTH_CHECKS_LEAKS=$<BOOL:${BERTH_SANITIZE}>)
# Holds GLib to the API of the oldest version that berth supports, and keeps later deprecations quiet.
add_compile_definitions(GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla
                    -Wno-missing-field-initializers)
# A fused multiply-add rounds once where kube-scheduler rounds twice, and would change scores.
add_compile_options(-ffp-contract=off)
if(BERTH_WERROR)
    add_compile_options(-Werror)
endif()
if(BERTH_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
    add_link_options(-fsanitize=address,undefined)
    # Relocating the sanitizers' tables and loading their libraries would take much of each start.
    add_compile_options(-fno-pie)
    add_link_options(-no-pie "$<$<C_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
    include(CheckLinkerFlag)
    check_linker_flag(C -fuse-ld=gold BERTH_HAS_GOLD) # It links the many tests in a third of the time.
    add_link_options($<$<BOOL:${BERTH_HAS_GOLD}>:-fuse-ld=gold>)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.74)
pkg_check_modules(YAJL REQUIRED IMPORTED_TARGET yajl)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(EVENT REQUIRED IMPORTED_TARGET libevent_core libevent_extra libevent_openssl)
pkg_check_modules(OPENSSL REQUIRED IMPORTED_TARGET openssl>=3)
pkg_check_modules(CURL REQUIRED libcurl>=7.87)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(NGHTTP2 REQUIRED IMPORTED_TARGET libnghttp2)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
find_program(PROTOC_C protoc-c REQUIRED)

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
    if(sources)
        add_library(${name} STATIC ${sources})
        target_include_directories(${name} PUBLIC src)
        target_link_libraries(${name} PUBLIC ${ARGN})
        if(NOT CMAKE_C_COMPILER_LAUNCHER) # ccache gives up on precompiled headers.
            target_precompile_headers(${name} PRIVATE <glib.h>)
        endif()
    else()
        add_library(${name} INTERFACE)
        target_link_libraries(${name} INTERFACE ${ARGN})
    endif()
    add_messages(${name})
endfunction()

add_room(base PkgConfig::GLIB m)
add_room(doc base PkgConfig::YAJL PkgConfig::YAML)
add_room(api doc)
add_room(registry api)
add_room(engine api)
# Sums of absurd requests wrap, as they do in Go.
target_compile_options(engine PRIVATE -fwrapv)
# A plugin takes the arguments that its table prescribes, needed or not.
file(GLOB plugins src/engine/plugins/*.c)
set_source_files_properties(${plugins} PROPERTIES COMPILE_OPTIONS -Wno-unused-parameter)
add_room(control api)
add_room(plan registry engine control)
add_room(report plan)
add_room(net base PkgConfig::EVENT PkgConfig::OPENSSL PkgConfig::NGHTTP2 PkgConfig::PROTOBUF_C ${CMAKE_DL_LIBS})
# libcurl is loaded when it is first needed: see src/net/libcurl.h.
target_include_directories(net SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
add_room(client net api)
add_room(store net PkgConfig::SQLITE)
add_room(server store registry)
add_room(runner client report)
add_room(agent client registry)
add_room(cli report server runner agent)

# The schema is compiled into tables, so that start-up parses nothing.
add_executable(compile_schema tools/compile_schema.c)
target_include_directories(compile_schema PRIVATE src)
target_link_libraries(compile_schema PRIVATE PkgConfig::GLIB)
file(GLOB schemas CONFIGURE_DEPENDS data/*-schema.txt)
add_custom_command(OUTPUT schema_tables.c COMMAND compile_schema schema_tables.c ${schemas}
                   DEPENDS compile_schema ${schemas})
target_sources(doc PRIVATE schema_tables.c)

# Gives a room a C string that holds the files of a folder, one after another.
function(embed room name folder)
    list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/${folder}/ OUTPUT_VARIABLE files)
    add_custom_command(OUTPUT ${name}.c DEPENDS tools/embed.cmake ${files} VERBATIM
                       COMMAND ${CMAKE_COMMAND} -DNAME=${name} "-DFILES=${files}"
                               -P ${PROJECT_SOURCE_DIR}/tools/embed.cmake)
    target_sources(${room} PRIVATE ${name}.c)
endfunction()

embed(report html_template src/report/html page.html)
embed(report html_style src/report/html page.css)
embed(report html_script src/report/html elements.js cluster.js drawer.js map.js plan.js audit.js main.js)
embed(server api_descriptions data api-descriptions.txt)
embed(server built_in_roles data built-in-roles.jsonl berth-roles.jsonl)

# The program of the pause image runs in an empty file system, so it is static, and has none of the flags above.
set(pause ${PROJECT_SOURCE_DIR}/src/cli/nodes/pause/main.c)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    set(without_libc -nostdlib -fno-stack-protector -Wl,-z,noseparate-code)
endif()
add_custom_command(OUTPUT pause_program.c BYPRODUCTS pause DEPENDS ${pause} tools/embed.cmake VERBATIM
                   COMMAND ${CMAKE_C_COMPILER} -Os -s -static ${without_libc} -o pause ${pause}
                   COMMAND ${CMAKE_COMMAND} -DNAME=pause_program -DFILES=pause -DBINARY=ON
                           -P ${PROJECT_SOURCE_DIR}/tools/embed.cmake)
target_sources(cli PRIVATE pause_program.c)

if(EXISTS ${CMAKE_SOURCE_DIR}/src/cli/main.c)
    add_executable(berth src/cli/main.c)
    target_link_libraries(berth PRIVATE cli)
    # Under this name it is a plugin of kubectl.
    add_custom_command(TARGET berth POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink berth kubectl-berth
                       BYPRODUCTS kubectl-berth)
    include(GNUInstallDirs)
    install(TARGETS berth)
    install(FILES ${PROJECT_BINARY_DIR}/kubectl-berth TYPE BIN)
endif()

if(BERTH_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
