target_sources(spillway PRIVATE
  choice.cpp engine.cpp multigrid_choice.cpp planner.cpp printing.cpp refinement.cpp
  session.cpp settings.cpp solvability.cpp solve.cpp)
spillway_kernel_sources(spillway exact_residual.cpp iterate.cpp)
