# Debian and Ubuntu: libeigen3-dev
find_path(EIGEN_INCLUDE_DIR Eigen/SparseLU PATH_SUFFIXES eigen3 REQUIRED)

target_include_directories(spillway SYSTEM PRIVATE ${EIGEN_INCLUDE_DIR})
target_sources(spillway PRIVATE
  equilibrate.cpp estimate.cpp factors.cpp fill.cpp host_rows.cpp ldlt.cpp lu.cpp ordering.cpp)
