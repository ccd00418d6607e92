spillway_kernel_sources(spillway aggregation.cpp amg.cpp basis.cpp coarsest.cpp cycle_matrix.cpp
                        galerkin.cpp hierarchy.cpp mixing.cpp nodes.cpp real_rows.cpp rescale.cpp
                        row_facts.cpp sparse_cycle.cpp weights.cpp)
