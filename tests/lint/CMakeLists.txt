# Each static check is a test, so that one failure hides no other.
function(add_lint name)
    add_test(NAME lint_${name} COMMAND ${PROJECT_SOURCE_DIR}/scripts/lint ${ARGN})
    set_tests_properties(lint_${name} PROPERTIES LABELS lint SKIP_RETURN_CODE 77)
endfunction()

foreach(check IN ITEMS format layers ruff mypy shell eslint tsc)
    add_lint(${check} ${check})
endforeach()

# clang-tidy is slow: a test for each folder lets ctest spread it over the cores.
file(GLOB_RECURSE folders CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src/*.c
     ${PROJECT_SOURCE_DIR}/tests/*.c ${PROJECT_SOURCE_DIR}/tools/*.c)
list(TRANSFORM folders REPLACE "^(src/[^/]+|tests|tools)/.*" "\\1")
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
    cmake_path(GET folder FILENAME name)
    add_lint(tidy_${name} tidy ${PROJECT_BINARY_DIR} ${folder})
endforeach()

# The optimizer gives warnings of its own, and may change a result. This build is also the one that e2e_install installs.
add_test(NAME release_build COMMAND ${PROJECT_SOURCE_DIR}/scripts/build-clone ${release} -G ${CMAKE_GENERATOR}
                                    -DBERTH_WERROR=ON)
set_tests_properties(release_build PROPERTIES LABELS release FIXTURES_SETUP release COST 20)

function(add_release_test name)
    add_test(NAME release_${name} COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/tests/e2e/run.py ${ARGN})
    set_tests_properties(release_${name} PROPERTIES LABELS release FIXTURES_REQUIRED release COST 12
                                                    ENVIRONMENT BERTH=${release}/build/berth)
endfunction()

add_release_test(decisions test_decisions)
add_release_test(recordings test_admission test_outcomes)
add_release_test(kills test_durability.Kills)
