include(${PROJECT_SOURCE_DIR}/cmake/Lapack.cmake)
target_sources(spillway_tests PRIVATE arrays_test.cpp faults_test.cpp method_test.cpp stability_test.cpp)
target_link_libraries(spillway_tests PRIVATE spillway_lapack)
