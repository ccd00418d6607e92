#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <ranges>
#include <spillway/spillway.hpp>

#include "support/timing.hpp"

namespace spillway::bench {

/// A gallery name and words after commas, such as "poisson7:64,float,tol=1e-4".
class Case {
 public:
  /// Throws `BadInput` for a word that is not `known`. One that takes a number is known as "tol=".
  Case(const std::string& text, const std::vector<std::string>& known)
      : label_(text), system_(text.substr(0, text.find(','))) {
    for (const auto part : std::views::split(text, ',') | std::views::drop(1)) {
      const std::string word(part.begin(), part.end());
      const std::string key = word.substr(0, std::min(word.find('='), word.size()) + 1);
      if (std::ranges::find(known, key) == known.end()) {
        throw BadInput(
            fmt::format("\"{}\" in {} is not one of: {}.", word, text, fmt::join(known, " ")));
      }
      double& value = words_[key];
      if (!key.ends_with('=')) continue;
      const char* last = word.data() + word.size();
      const auto [end, error] = std::from_chars(word.data() + key.size(), last, value);
      if (error != std::errc{} || end != last) {
        throw BadInput(fmt::format("\"{}\" in {} needs a number.", word, text));
      }
    }
  }

  [[nodiscard]] const std::string& label() const { return label_; }
  [[nodiscard]] const std::string& system() const { return system_; }
  [[nodiscard]] bool has(const std::string& word) const { return words_.contains(word); }
  [[nodiscard]] std::optional<double> number(const std::string& word) const {
    return has(word + "=") ? std::optional(words_.at(word + "=")) : std::nullopt;
  }

 private:
  std::string label_;
  std::string system_;
  std::map<std::string, double> words_;
};

/// Removes `cpu` or `gpu` from a program's arguments, and says where the solves are to run.
inline Place take_device(std::vector<std::string>& arguments) {
  std::erase(arguments, "cpu");
  return std::erase(arguments, "gpu") > 0 ? on_gpu : on_host;
}

/// Calls `run` with a zero of the type that the words `float` and `complex` ask for.
template <class Run>
auto with_scalar(const Case& job, const Run& run) {
  if (!job.has("complex")) return job.has("float") ? run(0.0F) : run(0.0);
  return job.has("float") ? run(std::complex<float>()) : run(std::complex<double>());
}

template <Scalar T>
Csr<T> as_csr(const Matrix<T>& A, Place place) {
  const auto* stencil = std::get_if<Stencil<T>>(&A.form());
  return stencil != nullptr ? to_csr(*stencil, place) : std::get<Csr<T>>(A.form());
}

/// The gallery's matrix, as CSR if the case says `csr`.
template <Scalar T>
Matrix<T> matrix_of(const Case& job, Place place) {
  const Matrix<T> A = gallery::make<T>(job.system(), place);
  return job.has("csr") ? Matrix<T>(as_csr(A, place)) : A;
}

/// The gallery's right-hand side, unless the case says `random`.
template <Scalar T>
Vector<T> right_hand_side_of(const Case& job, Index rows, Place place) {
  return job.has("random") ? gallery::random_vector<T>(rows, 1, place)
                           : gallery::right_hand_side<T>(job.system(), place);
}

/// The report that `solve` returns, or the one that it throws.
template <class Solve>
Report report_of(const Solve& solve) {
  try {
    return solve();
  } catch (const NotSolved& failure) {
    return failure.report();
  }
}

/// Bytes read and written in a second, by a copy far larger than any cache.
inline double copy_rate(Place place) {
  const Vector<double> from(Index{1} << 27, 1.0, place);
  Vector<double> to(from.size(), place);
  const double seconds = median_of([&] { return seconds_of([&] { copy(from, to.view()); }); });
  return static_cast<double>(2 * from.size() * Index{sizeof(double)}) / seconds;
}

inline Device device_at(Place place) { return place == on_gpu ? Device::gpu : Device::cpu; }

inline std::string peak_memory(const Report& report, Place device) {
  return format_bytes(device == on_gpu ? report.memory.gpu_bytes : report.memory.host_bytes);
}

}  // namespace spillway::bench
