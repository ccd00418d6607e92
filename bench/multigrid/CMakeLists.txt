add_executable(bench_solves solves.cpp)
target_link_libraries(bench_solves PRIVATE bench_generators)

if(TARGET bench_hypre_support)
  add_executable(bench_hypre hypre_peer.cpp)
  target_link_libraries(bench_hypre PRIVATE bench_hypre_support)
endif()
