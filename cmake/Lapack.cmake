# LAPACK's tridiagonal solver, as a reference for tests and benchmarks. It is linked statically, and
# needs nothing else but an xerbla_ for its complaints.
if(NOT TARGET spillway_lapack)
  find_library(SPILLWAY_LAPACK NAMES liblapack.a lapack PATH_SUFFIXES lapack REQUIRED)
  add_library(spillway_lapack INTERFACE)
  target_link_libraries(spillway_lapack INTERFACE ${SPILLWAY_LAPACK})
endif()
