pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS unit/support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC unit)
target_link_libraries(test_support PUBLIC api PkgConfig::CMOCKA)
if(NOT CMAKE_C_COMPILER_LAUNCHER) # As for the rooms.
    target_precompile_headers(test_support PRIVATE <glib.h>)
endif()

# unit/ROOM/NAME_test.c is the program ROOM_NAME_test, linked with that room.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*/*_test.c)
foreach(source IN LISTS unit_tests)
    cmake_path(GET source STEM name)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME room)
    add_executable(${room}_${name} ${source})
    target_link_libraries(${room}_${name} PRIVATE test_support ${room})
    if(NOT CMAKE_C_COMPILER_LAUNCHER)
        target_precompile_headers(${room}_${name} REUSE_FROM test_support)
    endif()
    add_test(NAME ${room}_${name} COMMAND ${room}_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    # GLib's slice allocator hides leaks from LeakSanitizer, and cmocka would catch UBSan's trap and show no stack.
    set_tests_properties(${room}_${name} PROPERTIES ENVIRONMENT "G_SLICE=always-malloc;ASAN_OPTIONS=handle_sigill=2"
                                                    LABELS unit)
endforeach()

find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
set(release ${PROJECT_BINARY_DIR}/clone) # With BERTH_LINT, where the optimized build is made.
add_subdirectory(e2e)
if(BERTH_SANITIZE)
    add_subdirectory(fuzz)
endif()
if(BERTH_LINT)
    add_subdirectory(lint)
endif()
