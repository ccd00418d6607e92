target_sources(spillway PRIVATE loop.cpp)
spillway_kernel_sources(spillway bicgstab.cpp cg.cpp gmres.cpp inverse.cpp minres.cpp mixed_cg.cpp)
