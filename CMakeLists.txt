cmake_minimum_required(VERSION 3.25)
project(spillway VERSION 0.1.0 LANGUAGES CXX)

option(SPILLWAY_BUILD_CLI "Build the spillway command" ON)
option(SPILLWAY_BUILD_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(SPILLWAY_BUILD_BENCHMARKS "Build the benchmarks" OFF)

include(cmake/Toolchain.cmake)

add_subdirectory(src)
if(SPILLWAY_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
