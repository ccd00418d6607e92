target_sources(spillway_tests PRIVATE
  compression_test.cpp market_test.cpp mutation_test.cpp output_test.cpp public_files_test.cpp
  vector_file_test.cpp write_test.cpp)
add_subdirectory(../fuzz fuzz)
