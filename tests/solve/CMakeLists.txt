target_sources(spillway_tests PRIVATE hard_cases_test.cpp plan_test.cpp seams_test.cpp solver_test.cpp)
