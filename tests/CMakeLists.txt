pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS unit/support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC unit)
target_link_libraries(test_support PUBLIC api PkgConfig::CMOCKA)

# unit/ROOM/NAME_test.c is the program ROOM_NAME_test, linked with that room.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*/*_test.c)
foreach(source IN LISTS unit_tests)
    cmake_path(GET source STEM name)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME room)
    add_executable(${room}_${name} ${source})
    target_link_libraries(${room}_${name} PRIVATE test_support ${room})
    add_test(NAME ${room}_${name} COMMAND ${room}_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    # GLib's slice allocator hides leaks from LeakSanitizer.
    set_tests_properties(${room}_${name} PROPERTIES ENVIRONMENT G_SLICE=always-malloc LABELS unit)
endforeach()

find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
add_subdirectory(e2e)
if(BERTH_SANITIZE)
    add_subdirectory(fuzz)
endif()
if(BERTH_LINT)
    add_subdirectory(lint)
endif()
