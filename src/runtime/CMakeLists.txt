target_sources(spillway PRIVATE
  backend.cpp communicator.cpp context.cpp files.cpp host.cpp options.cpp prefault.cpp
  runtime.cpp simulated.cpp staged_copy.cpp threads.cpp uncached_copy.cpp)
if(SPILLWAY_CUDA)
  target_sources(spillway PRIVATE cuda.cpp cuda_probe.cu)
endif()
