add_library(bench_generators STATIC generators.cpp mesh.cpp)
target_link_libraries(bench_generators PUBLIC bench_support)

add_executable(bench_write_case write_case.cpp)
target_link_libraries(bench_write_case PRIVATE bench_generators)

if(TARGET bench_hypre_support)
  add_executable(bench_boomeramg boomeramg_peer.cpp)
  target_link_libraries(bench_boomeramg PRIVATE bench_generators bench_hypre_support)
endif()
