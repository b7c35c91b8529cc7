# NAME_fuzz.c is the program NAME_fuzz, and the test fuzz_NAME. libFuzzer is clang's, so clang compiles the sources
# whose branches guide it. The rest comes from the rooms, whichever compiler has built them.
set(BERTH_FUZZ_GUIDES "doc/*.c;api/selector_syntax.c;plan/steps/flags.c;plan/steps/step.c;plan/steps/words.c;client/*config*.c;agent/network/dns_wire.c"
    CACHE STRING "The sources that guide the fuzzers, as patterns under src/")
find_program(CLANG clang REQUIRED)

# A trap needs nothing of UBSan's library, which the other compiler links only if its own code calls it.
set(sanitizers -fsanitize=address,undefined -fsanitize-undefined-trap-on-error)
set(libraries $<TARGET_PROPERTY:client,INTERFACE_INCLUDE_DIRECTORIES>)
list(TRANSFORM BERTH_FUZZ_GUIDES PREPEND ${PROJECT_SOURCE_DIR}/src/ OUTPUT_VARIABLE patterns)
file(GLOB guides CONFIGURE_DEPENDS ${patterns})
foreach(source IN LISTS guides)
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR}/src ${source})
    string(MAKE_C_IDENTIFIER ${name} name)
    add_custom_command(OUTPUT ${name}.o DEPENDS ${source} DEPFILE ${name}.d COMMAND_EXPAND_LISTS VERBATIM
                       COMMAND ${CLANG} -std=gnu17 -O1 -g1 ${sanitizers} -fsanitize=fuzzer-no-link -D_GNU_SOURCE
                               "-I$<JOIN:${libraries},;-I>" -MD -MF ${CMAKE_CURRENT_BINARY_DIR}/${name}.d -c ${source}
                               -o ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
    list(APPEND objects ${name}.o)
endforeach()
add_library(fuzz_support STATIC fuzz.c ${objects})
target_link_libraries(fuzz_support PUBLIC test_support plan agent)

execute_process(COMMAND ${CLANG} --print-file-name=libclang_rt.fuzzer-${CMAKE_SYSTEM_PROCESSOR}.a
                OUTPUT_VARIABLE libfuzzer OUTPUT_STRIP_TRAILING_WHITESPACE)
file(GLOB targets CONFIGURE_DEPENDS *_fuzz.c)
foreach(source IN LISTS targets)
    cmake_path(GET source STEM program)
    string(REPLACE _fuzz "" name ${program})
    add_executable(${program} ${source})
    target_link_libraries(${program} PRIVATE ${libfuzzer} $<LINK_LIBRARY:WHOLE_ARCHIVE,fuzz_support> stdc++)
    add_test(NAME fuzz_${name} COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/tools/fuzz.py
                                       $<TARGET_FILE:${program}> -seed=1 -runs=1000)
    set_tests_properties(fuzz_${name} PROPERTIES LABELS fuzz)
endforeach()
target_link_options(kubeconfig_fuzz PRIVATE LINKER:--wrap=access_read_file)
