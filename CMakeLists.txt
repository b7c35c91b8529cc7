cmake_minimum_required(VERSION 3.25)
project(berth VERSION 0.1.0 LANGUAGES C)

option(BERTH_TESTS "Build the tests" OFF)
option(BERTH_LINT "Add the static checks and a Release build to the tests" OFF)
option(BERTH_WERROR "Treat compiler warnings as errors" OFF)
option(BERTH_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
include(cmake/flags.cmake)
include(cmake/rooms.cmake)

find_package(PkgConfig REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.74)
pkg_check_modules(YAJL REQUIRED IMPORTED_TARGET yajl)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(EVENT REQUIRED IMPORTED_TARGET libevent_core libevent_extra libevent_openssl)
pkg_check_modules(OPENSSL REQUIRED IMPORTED_TARGET openssl>=3)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(NGHTTP2 REQUIRED IMPORTED_TARGET libnghttp2)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
find_program(PROTOC_C protoc-c REQUIRED)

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
add_room(net base PkgConfig::EVENT PkgConfig::OPENSSL PkgConfig::NGHTTP2 PkgConfig::PROTOBUF_C PkgConfig::ZLIB)
# The rooms that face the network can afford stack canaries.
target_compile_options(net PUBLIC $<$<CONFIG:Release>:-fstack-protector-strong>)
add_room(client net api)
add_room(store net PkgConfig::SQLITE)
add_room(server store registry)
add_room(runner client report)
add_room(agent client registry)
add_room(fleet client)
add_room(cli report server runner agent fleet)

# The schema is compiled into tables, so that start-up parses nothing.
add_executable(compile_schema tools/compile_schema.c)
target_include_directories(compile_schema PRIVATE src)
target_link_libraries(compile_schema PRIVATE PkgConfig::GLIB)
file(GLOB schemas CONFIGURE_DEPENDS data/*-schema.txt)
add_custom_command(OUTPUT schema_tables.c COMMAND compile_schema schema_tables.c ${schemas}
                   DEPENDS compile_schema ${schemas})
target_sources(doc PRIVATE schema_tables.c)

# What tools/compare_dump.py measures the reading against.
add_executable(bare_json EXCLUDE_FROM_ALL tools/bare_json.c)
target_link_libraries(bare_json PRIVATE PkgConfig::YAJL)

embed(report html_template src/report/html page.html)
embed(report html_style src/report/html page.css)
embed(report html_script src/report/html elements.js cluster.js drawer.js map.js plan.js audit.js main.js)
embed(cli bash_completion src/cli/help/shells berth.bash)
embed(cli zsh_completion src/cli/help/shells berth.zsh)
embed(cli fish_completion src/cli/help/shells berth.fish)
embed(server api_descriptions data api-descriptions.txt)
embed(server built_in_roles data built-in-roles.jsonl berth-roles.jsonl)

# The program of the pause image runs in an empty file system, so it is static, and has none of the flags above.
set(pause ${PROJECT_SOURCE_DIR}/src/fleet/pause/main.c)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    set(without_libc -nostdlib -fno-stack-protector -Wl,-z,noseparate-code)
endif()
add_custom_command(OUTPUT pause_program.c BYPRODUCTS pause DEPENDS ${pause} cmake/embed_files.cmake VERBATIM
                   COMMAND ${CMAKE_C_COMPILER} -Os -s -static ${without_libc} -o pause ${pause}
                   COMMAND ${CMAKE_COMMAND} -DNAME=pause_program -DFILES=pause -DBINARY=ON
                           -P ${PROJECT_SOURCE_DIR}/cmake/embed_files.cmake)
target_sources(fleet PRIVATE pause_program.c)

add_executable(berth src/cli/main.c)
target_link_libraries(berth PRIVATE cli)
include(cmake/late_libraries.cmake)
# Under these names it is a plugin of kubectl, and completes that plugin's words.
set(plugin_names kubectl-berth kubectl_complete-berth)
foreach(name IN LISTS plugin_names)
    add_custom_command(TARGET berth POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink berth ${name}
                       BYPRODUCTS ${name})
endforeach()

include(cmake/install.cmake)
include(cmake/package.cmake)

if(BERTH_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
