#pragma once

#include <stdexcept>

namespace spillway {

/// The base of everything that Spillway throws. See also `DoesNotFit` and `NotSolved`.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument or a file is wrong. The message names the entry, line or size at fault.
class BadInput : public Error {
 public:
  using Error::Error;
};

/// The GPU failed, or one was asked for and none can be used.
class DeviceFault : public Error {
 public:
  using Error::Error;
};

}  // namespace spillway
