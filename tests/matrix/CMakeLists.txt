target_sources(spillway_tests PRIVATE analysis_test.cpp conversions_test.cpp find_stencil_test.cpp
               gallery_test.cpp)
target_sources(spillway_tests PRIVATE product_test.cpp)
