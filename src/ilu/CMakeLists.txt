target_sources(spillway PRIVATE matching.cpp ordering.cpp)
spillway_kernel_sources(spillway arrangement.cpp ilu.cpp)
