target_sources(spillway PRIVATE fused_cpu.cpp fused_legs.cpp schedule.cpp smoothing.cpp
               uniform_tables.cpp)
spillway_kernel_sources(spillway box_cycle.cpp float_inverse.cpp line_smoother.cpp multigrid.cpp
                        uniform_cycle.cpp
                        varying_coarsening.cpp varying_cycle.cpp)
if(SPILLWAY_CUDA)
  target_sources(spillway PRIVATE column_legs.cu fused_gpu.cu joint_legs.cu)
endif()
