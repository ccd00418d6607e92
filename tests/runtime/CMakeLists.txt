target_sources(spillway_tests PRIVATE runtime_test.cpp)
