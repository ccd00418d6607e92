target_sources(spillway_tests PRIVATE
  auto_test.cpp columns_test.cpp floating_test.cpp hard_cases_test.cpp plan_test.cpp
  seams_test.cpp solver_test.cpp)
