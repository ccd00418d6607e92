#pragma once

namespace spillway::detail {

/// One visitor from several lambdas.
template <class... Cases>
struct Overloaded : Cases... {  // NOLINT(misc-multiple-inheritance)
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace spillway::detail
