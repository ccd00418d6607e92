target_sources(spillway_tests PRIVATE direct_test.cpp fill_test.cpp)
