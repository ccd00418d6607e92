#include "nodes.hpp"

#include <fmt/core.h>

#include <vector>

#include "input.hpp"
#include "spillway/io.hpp"

namespace spillway::cli {
namespace {

Vector<double> read_columns(const InputFile& file, Index rows, const Context& context) {
  return file.read(
      [&](const std::filesystem::path& path) { return read_vectors<double>(path, rows, context); });
}

void read_coordinates(const InputFile& file, Index rows, const Context& context, Nodes& nodes) {
  const Index axes = file.read(count_columns);
  if ((axes != 2 && axes != 3) || rows % axes != 0 || nodes.unknowns.value_or(axes) != axes) {
    throw BadInput(
        fmt::format("{}: {} numbers a row do not suit a matrix of {} rows; it needs one for each "
                    "of a node's 2 or 3 unknowns, with blanks between them.",
                    file.name(), axes, rows));
  }
  const Index count = rows / axes;
  Vector<double> columns;
  try {
    columns = read_columns(file, count, context);
  } catch (const BadInput& error) {
    throw BadInput(
        fmt::format("{} The coordinates need a row for each of {} nodes.", error.what(), count));
  }
  std::vector<double> by_node(rows);
  for (Index at = 0; at < rows; ++at) by_node[at] = columns[at % axes * count + at / axes];
  nodes.unknowns = static_cast<int>(axes);
  nodes.coordinates = std::move(by_node);
}

}  // namespace

void read_nodes(const Request& request, Index rows, Nodes& nodes) {
  const Context& context = request.options.context;
  if (request.coordinates) read_coordinates(InputFile(*request.coordinates), rows, context, nodes);
  if (request.near_null_vectors) {
    nodes.near_null_vectors = read_columns(InputFile(*request.near_null_vectors), rows, context);
  }
}

}  // namespace spillway::cli
