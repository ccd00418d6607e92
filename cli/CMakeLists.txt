find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

add_executable(spillway_cli arguments.cpp input.cpp main.cpp monitor.cpp nodes.cpp output.cpp verbs.cpp)
set_target_properties(spillway_cli PROPERTIES OUTPUT_NAME spillway)
target_link_libraries(spillway_cli PRIVATE
  spillway::spillway CLI11::CLI11 fmt::fmt-header-only nlohmann_json::nlohmann_json Threads::Threads)
# No time is spent in this code, and its libraries are slow to optimise.
target_compile_options(spillway_cli PRIVATE $<$<CONFIG:Release>:-O1>)
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_DEFINITIONS
  "SPILLWAY_VERSION=\"${PROJECT_VERSION} ($<IF:$<BOOL:${SPILLWAY_CUDA}>,with,without> CUDA)\"")
