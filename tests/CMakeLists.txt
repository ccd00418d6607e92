find_package(GTest REQUIRED)

add_executable(spillway_tests support/devices.cpp)
target_include_directories(spillway_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(spillway_tests PRIVATE spillway spillway_internal GTest::gmock_main)
# Test code gains little from optimisation, and builds in half the time without it.
target_compile_options(spillway_tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)

foreach(folder runtime memory parallel matrix krylov multigrid amg ilu direct tridiagonal solve io)
  add_subdirectory(${folder})
endforeach()

include(GoogleTest)
gtest_discover_tests(spillway_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)

# Debian installs pytest and SciPy for the system's Python, which need not be the first on the path.
find_program(SPILLWAY_PYTHON python3 HINTS /usr/bin REQUIRED DOC "A Python with pytest and SciPy")

# add_pytest(NAME [PYTEST ARGUMENTS…]) counts as skipped if all of its cases are.
function(add_pytest name)
  add_test(NAME ${name} COMMAND ${SPILLWAY_PYTHON} -B -m pytest ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "\n=+ [0-9]+ skipped")
endfunction()

if(SPILLWAY_BUILD_CLI)
  add_subdirectory(cli)
endif()
if(NOT SPILLWAY_SANITIZE)
  add_subdirectory(package)
endif()
