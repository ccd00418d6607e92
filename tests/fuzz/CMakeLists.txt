# Only Clang has libFuzzer. docs/files.md gives the commands.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_executable(fuzz_readers EXCLUDE_FROM_ALL fuzz_readers.cpp)
  target_include_directories(fuzz_readers PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(fuzz_readers PRIVATE spillway)
  target_link_options(fuzz_readers PRIVATE -fsanitize=fuzzer)
endif()
