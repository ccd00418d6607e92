# A user's project. It enables neither CUDA nor C++20 itself.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(SPILLWAY_SOURCE)
  add_subdirectory(${SPILLWAY_SOURCE} spillway)
else()
  find_package(spillway 0.1 REQUIRED)
endif()

# On its own, so that it can be compiled without waiting for the library.
add_library(consumer_code OBJECT main.cpp)
set_target_properties(consumer_code PROPERTIES OPTIMIZE_DEPENDENCIES ON)
target_link_libraries(consumer_code PUBLIC spillway::spillway)

add_executable(consumer)
target_link_libraries(consumer PRIVATE consumer_code)
