spillway_kernel_sources(spillway scan.cpp)
