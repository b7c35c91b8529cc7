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
    set_tests_properties(lint_tidy_${name} PROPERTIES COST 10)
endforeach()

# The optimizer gives warnings of its own, and may change a result.
set(release ${PROJECT_BINARY_DIR}/release)
add_test(NAME release_build
         COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test ${PROJECT_SOURCE_DIR} ${release} --build-noclean
                 --build-generator ${CMAKE_GENERATOR} --build-options -DCMAKE_BUILD_TYPE=Release -DBERTH_WERROR=ON)
add_test(NAME release_recordings
         COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/tests/e2e/run.py test_admission test_decisions
                 test_outcomes)
add_test(NAME release_kills
         COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/tests/e2e/run.py test_durability.Kills)
set_tests_properties(release_build PROPERTIES LABELS release FIXTURES_SETUP release COST 20)
set_tests_properties(release_recordings release_kills PROPERTIES LABELS release FIXTURES_REQUIRED release COST 5
                                                                 ENVIRONMENT BERTH=${release}/berth)
