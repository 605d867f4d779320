// Failures that every rank of a run throws together. Any other exception is one rank's own, and aborts them all.
#pragma once

#include <stdexcept>

namespace undula {

/// Nothing has been run. Where only some ranks may find the fault, throw it inside Communicator::agree.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The run might fit with more ranks, or beside fewer others. Several ranks that `agree` on it throw an InputError.
struct MemoryShortage : InputError {
  using InputError::InputError;
};

struct RunFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace undula
