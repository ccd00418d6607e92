target_sources(spillway PRIVATE schedule.cpp smoothing.cpp uniform_tables.cpp)
spillway_kernel_sources(spillway box_cycle.cpp fused_legs.cpp multigrid.cpp uniform_cycle.cpp
                        varying_coarsening.cpp varying_cycle.cpp)
