#pragma once

#include "arguments.hpp"

namespace spillway::cli {

/// Reads the files of coordinates and near-null vectors, for a matrix of so many rows.
void read_nodes(const Request& request, Index rows, Nodes& nodes);

}  // namespace spillway::cli
