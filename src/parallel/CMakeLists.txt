target_sources(spillway PRIVATE cpu_products.cpp cpu_tiling.cpp executor.cpp)
spillway_kernel_sources(spillway scan.cpp wavefront.cpp)
