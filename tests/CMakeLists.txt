find_package(GTest REQUIRED)

add_executable(spillway_tests support/devices.cpp)
target_include_directories(spillway_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(spillway_tests PRIVATE spillway spillway_internal GTest::gmock_main)
# Test code gains little from optimisation, and builds in half the time without it.
target_compile_options(spillway_tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)

foreach(folder runtime memory parallel matrix krylov solve io)
  add_subdirectory(${folder})
endforeach()

add_test(NAME library COMMAND spillway_tests)
