target_sources(spillway PRIVATE matrix.cpp stencil.cpp)
target_sources(spillway PRIVATE analysis.cpp coordinates.cpp diagonal_rows.cpp gallery_names.cpp
               pattern.cpp stencil_guess.cpp)
spillway_kernel_sources(spillway column_sums.cpp conversions.cpp couplings.cpp find_stencil.cpp
                        gallery.cpp inspect.cpp pattern_search.cpp survey.cpp)
target_sources(spillway PRIVATE multiply.cpp placed_matrix.cpp)
spillway_kernel_sources(spillway product.cpp)
