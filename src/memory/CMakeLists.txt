target_sources(spillway PRIVATE layout.cpp vector.cpp)
