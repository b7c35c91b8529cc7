# test_NAME.py is the test e2e_NAME.
file(GLOB modules CONFIGURE_DEPENDS test_*.py)
foreach(source IN LISTS modules)
    cmake_path(GET source STEM module)
    string(REGEX REPLACE "^test_" "e2e_" name ${module})
    add_test(NAME ${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py ${module})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT BERTH=${PROJECT_BINARY_DIR}/berth LABELS e2e
                                            SKIP_RETURN_CODE 77 TIMEOUT 1800)
endforeach()
