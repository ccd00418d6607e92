target_sources(spillway PRIVATE checks.cpp layout.cpp vector.cpp)
