# How every file is compiled and linked.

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
# A release names no folder of the machine that built it.
add_compile_options($<$<CONFIG:Release>:-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=>)
add_link_options($<$<CONFIG:Release>:LINKER:-z,relro,-z,now>)
# Packed, the pointers of the many tables take fewer pages to read at each start.
include(CheckLinkerFlag)
check_linker_flag(C LINKER:--fatal-warnings,-z,pack-relative-relocs BERTH_CAN_PACK_RELOCATIONS)
if(BERTH_CAN_PACK_RELOCATIONS AND NOT BERTH_SANITIZE)
    add_link_options($<$<CONFIG:Release>:LINKER:-z,pack-relative-relocs>)
endif()
if(BERTH_WERROR)
    add_compile_options(-Werror)
endif()
if(BERTH_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
    add_link_options(-fsanitize=address,undefined)
    # Relocating the sanitizers' tables and loading their libraries would take much of each start.
    add_compile_options(-fno-pie)
    add_link_options(-no-pie "$<$<C_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
    check_linker_flag(C -fuse-ld=gold BERTH_HAS_GOLD) # It links the many tests in a third of the time.
    add_link_options($<$<BOOL:${BERTH_HAS_GOLD}>:-fuse-ld=gold>)
endif()
