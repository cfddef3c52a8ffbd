# tests/AREA/test_NAME.c is a cmocka program called AREA_NAME. It is linked with the other C files
# of its folder and with tests/support. tests/AREA/test_NAME.py is a unittest module.
# A test that holds the word "threaded" in a comment on its first line also runs under TSan.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_library(cmocka_LIBRARY cmocka REQUIRED)

add_library(test_flags INTERFACE)
target_include_directories(test_flags INTERFACE ${PROJECT_SOURCE_DIR}/src .)
target_compile_definitions(test_flags INTERFACE TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_flags INTERFACE whystall_core ${cmocka_LIBRARY})

file(GLOB helper_sources CONFIGURE_DEPENDS */*.c)
list(FILTER helper_sources EXCLUDE REGEX "/tests/(workloads|fuzz)/[^/]*$|/test_[^/]*$")
add_library(test_helpers STATIC ${helper_sources})
target_link_libraries(test_helpers PUBLIC test_flags)

file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c */test_*.py)
foreach(test IN LISTS tests)
    string(REGEX REPLACE "^(.*)/test_(.*)\\.(c|py)$" "\\1_\\2" name ${test})
    if(test MATCHES "\\.c$")
        add_executable(${name} ${test})
        target_link_libraries(${name} PRIVATE test_helpers)
        add_test(NAME ${name} COMMAND ${name})
    else()
        add_test(NAME ${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${test} -v)
    endif()
    file(STRINGS ${test} first_line LIMIT_COUNT 1)
    if(first_line MATCHES "[Tt]hreaded")
        set_tests_properties(${name} PROPERTIES LABELS threaded)
    endif()
    set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
        "WHYSTALL=$<TARGET_FILE:whystall>;PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR};DEBUGINFOD_URLS=")
endforeach()

# tests/AREA/tools/NAME.c is a program that the Python tests run, built beside the unit tests.
file(GLOB tools CONFIGURE_DEPENDS */tools/*.c)
foreach(tool IN LISTS tools)
    get_filename_component(name ${tool} NAME_WE)
    add_executable(${name} ${tool})
    target_link_libraries(${name} PRIVATE test_helpers)
endforeach()

add_subdirectory(fuzz)
