target_sources(spillway PRIVATE
  choice.cpp costs.cpp course.cpp engine.cpp floating_parts.cpp multigrid_choice.cpp planner.cpp
  printing.cpp refinement.cpp session.cpp settings.cpp solvability.cpp solve.cpp tridiagonal.cpp)
spillway_kernel_sources(spillway dominance.cpp exact_residual.cpp iterate.cpp)
