target_sources(spillway_tests PRIVATE choice_test.cpp convergence_test.cpp cycle_test.cpp
               walled_flow_test.cpp)
