target_sources(spillway_tests PRIVATE memory_test.cpp)
