#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "spillway/operator.hpp"

namespace spillway {

enum class Method : std::uint8_t { automatic, cg, bicgstab, gmres, minres, direct, tridiagonal };

/// One of the kinds below, or the user's `Operator` that applies M⁻¹.
class Preconditioner {
 public:
  enum class Kind : std::uint8_t { automatic, none, jacobi, multigrid, amg, ilu, user };
  static constexpr Kind automatic = Kind::automatic;
  static constexpr Kind none = Kind::none;
  static constexpr Kind jacobi = Kind::jacobi;
  /// Geometric multigrid, for a matrix on a grid.
  static constexpr Kind multigrid = Kind::multigrid;
  /// Algebraic multigrid, for any matrix whose entries are known.
  static constexpr Kind amg = Kind::amg;
  /// An incomplete LU factorisation.
  static constexpr Kind ilu = Kind::ilu;

  Preconditioner(Kind kind = automatic) : kind_(kind) {}
  template <Scalar T>
  Preconditioner(Operator<T> inverse) : kind_(Kind::user), inverse_(std::move(inverse)) {}

  [[nodiscard]] Kind kind() const { return kind_; }
  /// The user's operator, or null if there is none for this scalar type.
  template <Scalar T>
  [[nodiscard]] const Operator<T>* inverse() const {
    return std::get_if<Operator<T>>(&inverse_);
  }

 private:
  Kind kind_;
  std::variant<std::monostate, Operator<float>, Operator<double>, Operator<std::complex<float>>,
               Operator<std::complex<double>>>
      inverse_;
};

/// `Device::automatic`, `cpu` or `gpu`, or one of the texts "auto", "cpu", "gpu" and "gpu:N".
class Device {
 public:
  enum class Kind : std::uint8_t { automatic, cpu, gpu };
  static constexpr Kind automatic = Kind::automatic;
  static constexpr Kind cpu = Kind::cpu;
  static constexpr Kind gpu = Kind::gpu;

  Device(Kind kind) : kind_(kind) {}
  /// Throws `BadInput` for any other text.
  Device(std::string_view text);
  Device(const char* text) : Device(std::string_view(text)) {}
  Device(const std::string& text) : Device(std::string_view(text)) {}

  [[nodiscard]] Kind kind() const { return kind_; }
  /// The N of "gpu:N". Without one, the context's GPU is used.
  [[nodiscard]] std::optional<int> number() const { return number_; }

 private:
  Kind kind_ = automatic;
  std::optional<int> number_;
};

/// A count of bytes, or a text such as "12GB" (10⁹), "1.5GiB" (2³⁰) or "800MB".
/// Throws `BadInput` for a negative or unreadable size.
class MemorySize {
 public:
  MemorySize(Index bytes);
  MemorySize(std::string_view text);
  template <std::convertible_to<std::string_view> Text>
  MemorySize(const Text& text) : MemorySize(std::string_view(text)) {}

  [[nodiscard]] Index bytes() const { return bytes_; }

 private:
  Index bytes_ = 0;
};

/// What the progress callback is told.
struct Progress {
  Index iterations = 0;
  /// The method's running estimate of ‖b − Ax‖₂/‖b‖₂.
  double relative_residual = 0;
  double seconds = 0;
};

/// What algebraic multigrid may be told about a system with several unknowns at each node, which
/// are numbered one after the other. The arrays may lie on the host or on the GPU.
struct Nodes {
  /// From 1 to 8. By default it is found from the pattern of the matrix.
  std::optional<int> unknowns{};
  /// For elasticity: x, y and, in three dimensions, z of each node in turn.
  Elements<double> coordinates{};
  /// Or else up to 8 vectors, end to end, that A maps to almost nothing.
  Elements<double> near_null_vectors{};
};

struct Options {
  /// The goal for ‖b − Ax‖₂/‖b‖₂: by default 10⁻⁸, or 10⁻⁵ in single precision.
  std::optional<double> tolerance{};
  /// A residual norm that is enough whatever ‖b‖₂ is.
  double absolute_tolerance = 0;
  /// By default, each method that is tried gets ten times the number of rows, and at least 1000.
  /// Stagnation ends a solve sooner.
  std::optional<Index> max_iterations{};
  Method method = Method::automatic;
  Preconditioner preconditioner{};
  /// By default `SPILLWAY_DEVICE`, or else `auto`.
  std::optional<Device> device{};
  /// A budget for A, x, b and all work space together. By default `SPILLWAY_GPU_MEMORY`, or else
  /// what is free on the card, less a margin.
  std::optional<MemorySize> gpu_memory{};
  /// The same for the host. By default what the machine and the process's cgroup have free.
  std::optional<MemorySize> host_memory{};
  /// Iterations between restarts of GMRES, from 1 to 1000.
  int restart = 30;
  /// Runs `max_iterations` iterations whatever the residual (fewer only if the method can go no
  /// further), and returns the report even if it says `not_converged`.
  bool fixed_iterations = false;
  /// Called on the solving thread after each iteration, or each burst of them on the GPU.
  /// Returning false cancels the solve.
  std::function<bool(const Progress&)> progress{};
  /// Where b and x will lie, for `plan` and `Solver`. By default with A's arrays, or on the host.
  std::optional<Place> vectors{};
  Context context{};
  Nodes nodes{};
};

/// The command line's names: "auto", "cg", "jacobi" and so on.
[[nodiscard]] std::string_view name(Method method);
[[nodiscard]] std::string_view name(Preconditioner::Kind kind);
[[nodiscard]] std::string_view name(Place place);

std::ostream& operator<<(std::ostream& stream, Method method);
std::ostream& operator<<(std::ostream& stream, Preconditioner::Kind kind);

/// A size as people read it, such as "5.60 GB".
[[nodiscard]] std::string format_bytes(Index bytes);

}  // namespace spillway
