target_sources(spillway PRIVATE cpu_products.cpp cpu_tiling.cpp cpu_triple_product.cpp executor.cpp
                               sliced_rows.cpp)
spillway_kernel_sources(spillway scan.cpp transpose.cpp triple_product.cpp wavefront.cpp)
