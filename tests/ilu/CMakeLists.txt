target_sources(spillway_tests PRIVATE ilu_test.cpp matching_test.cpp)
