target_sources(spillway PRIVATE budget.cpp checks.cpp layout.cpp strided.cpp vector.cpp)
