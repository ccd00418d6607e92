find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
set(SPILLWAY_PEER_FLAGS -march=native CACHE STRING "Flags that give the CPU peers their best speed")

add_library(bench_support INTERFACE)
target_include_directories(bench_support INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(bench_support INTERFACE spillway fmt::fmt-header-only)

add_executable(bench_iterations krylov/iterations.cpp krylov/eigen_peer.cpp)
target_link_libraries(bench_iterations PRIVATE bench_support Eigen3::Eigen OpenMP::OpenMP_CXX)
set_source_files_properties(krylov/eigen_peer.cpp PROPERTIES COMPILE_OPTIONS "${SPILLWAY_PEER_FLAGS}")

if(SPILLWAY_CUDA)
  target_compile_definitions(bench_support INTERFACE SPILLWAY_CUDA)
  target_link_libraries(bench_support INTERFACE CUDA::cudart_static CUDA::cusparse CUDA::cublas)
  target_sources(bench_iterations PRIVATE krylov/vendor_peer.cpp)
  add_executable(bench_csr_product matrix/csr_product.cpp)
  target_link_libraries(bench_csr_product PRIVATE bench_support)
endif()

add_subdirectory(io)
add_subdirectory(multigrid)
