#pragma once

#include <atomic>

#include "src/app/resuming.hpp"
#include "src/app/stopping.hpp"
#include "src/io/output/folder_lock.hpp"

namespace undula {

enum class Voice { silent, progress_only, progress, full };

/// Builds the solver, runs it to the end and writes its results. Collective. It throws InputError before any output
/// is touched, or RunFailure or Stopped once the files are closed; a fault that only one rank meets ends the program.
/// The supervisor is in the set-up. `patience` is the least that it gives the later phases. `outer` is the lock of
/// the sweep or study that it belongs to. It keeps `share_done` up to date for another thread.
Outcome run_case(Case& plan, const OutputFolder& folder, Voice voice, Supervisor& supervisor, double patience = 0,
                 const FolderLock* outer = nullptr, std::atomic<double>* share_done = nullptr);

/// Those of its monitors and diagnostics.
std::vector<std::string> result_file_names(const Case& plan);

/// Prepares the initial state as a run would, if that is a check of the input, and returns the warnings. Throws
/// InputError.
std::vector<std::string> rehearse_state(const Case& plan);

/// Prints the fault of this rank alone, and ends all ranks.
[[noreturn]] void abort_with(const Communicator& communicator, const std::exception& error);

}  // namespace undula
