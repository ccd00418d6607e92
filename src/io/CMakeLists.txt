# Debian and Ubuntu: libfast-float-dev
find_path(FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h REQUIRED)

target_include_directories(spillway SYSTEM PRIVATE ${FAST_FLOAT_INCLUDE_DIR})
target_link_libraries(spillway PRIVATE spillway::compression)
target_sources(spillway PRIVATE
  compression.cpp entries.cpp fields.cpp market_header.cpp npy.cpp parse_lines.cpp
  read_matrix.cpp read_vector.cpp reader.cpp write.cpp)
