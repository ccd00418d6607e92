target_sources(spillway PRIVATE arrays.cpp cpu_tiles.cpp job.cpp serial.cpp)
spillway_kernel_sources(spillway batch.cpp method.cpp tiles.cpp)
# Without these, square roots and choices between numbers do not vectorise. No result changes.
set_source_files_properties(cpu_tiles.cpp TARGET_DIRECTORY spillway PROPERTIES
                            COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")
