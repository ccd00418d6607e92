target_sources(spillway_tests PRIVATE convergence_test.cpp elasticity_test.cpp hierarchy_test.cpp
               products_test.cpp)
