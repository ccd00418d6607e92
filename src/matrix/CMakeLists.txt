target_sources(spillway PRIVATE matrix.cpp stencil.cpp)
