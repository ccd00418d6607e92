list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
find_package(fmt REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(SpillwayCompression REQUIRED)

add_library(spillway STATIC)
add_library(spillway::spillway ALIAS spillway)
target_compile_features(spillway PUBLIC cxx_std_20)
target_include_directories(spillway PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

# What the library's own code, its tests and its benchmarks need to include the headers in src/.
add_library(spillway_internal INTERFACE)
target_include_directories(spillway_internal INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(spillway_internal INTERFACE fmt::fmt-header-only)

target_link_libraries(spillway PRIVATE $<BUILD_INTERFACE:spillway_internal> OpenMP::OpenMP_CXX)
if(SPILLWAY_CUDA)
  target_compile_definitions(spillway_internal INTERFACE SPILLWAY_CUDA)
  target_link_libraries(spillway PRIVATE CUDA::cudart_static)
endif()

# Each folder uses only those before it.
foreach(folder runtime memory parallel matrix krylov multigrid amg ilu direct tridiagonal solve io)
  add_subdirectory(${folder})
endforeach()
