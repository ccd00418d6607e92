target_sources(spillway_tests PRIVATE copy_test.cpp runtime_test.cpp)
