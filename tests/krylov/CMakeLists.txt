target_sources(spillway_tests PRIVATE methods_test.cpp)
