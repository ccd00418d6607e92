# Debian and Ubuntu: libeigen3-dev. It is all headers, so an installed Spillway does not need it.
find_package(Eigen3 3.4 REQUIRED NO_MODULE)

target_include_directories(spillway SYSTEM PRIVATE ${EIGEN3_INCLUDE_DIR})
target_sources(spillway PRIVATE
  equilibrate.cpp estimate.cpp factors.cpp fill.cpp host_rows.cpp ldlt.cpp lu.cpp ordering.cpp)
