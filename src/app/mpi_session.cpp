#include "src/app/mpi_session.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace undula {
namespace {

/// HDF5 would go on to other collective calls than the ranks that have had no error, and all would wait for ever.
void abort_on_file_error(MPI_File* /*file*/, int* error, ...) {  // NOLINT(readability-non-const-parameter): MPI's type.
  std::array<char, MPI_MAX_ERROR_STRING> cause{};
  int length = 0;
  MPI_Error_string(*error, cause.data(), &length);
  fmt::print(stderr, "error: rank {}: cannot write a results file: {}\n", Communicator::world().rank(), cause.data());
  Communicator::world().abort(kFailedStatus);
}

}  // namespace

MpiSession::MpiSession(bool has_calling_threads) {
  // Started without mpirun, Open MPI would otherwise launch a daemon, and need ssh to be installed.
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  if (getenv("PMIX_RANK") == nullptr && getenv("PMI_RANK") == nullptr) {
    // All such runs would share one session folder, which each removes at its end, even under another that is starting.
    setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
    setenv("OMPI_MCA_pml", "ob1", 0);  // The search for a network takes 0.2 s, and one rank needs none.
  }
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, has_calling_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, &provided);
  MPI_Errhandler handler{};
  MPI_File_create_errhandler(abort_on_file_error, &handler);
  MPI_File_set_errhandler(MPI_FILE_NULL, handler);
  MPI_Errhandler_free(&handler);
}

MpiSession::~MpiSession() { MPI_Finalize(); }

bool may_have_other_ranks() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const char* ranks = getenv(name)) return std::atoi(ranks) != 1;
  }
  // Every launcher tells MPI its rank through the environment.
  constexpr auto kMarks =
      std::to_array<std::string_view>({"PMI_", "PMIX_RANK", "SLURM_STEP", "PALS_", "ALPS_", "MPIRUN_", "FLUX_"});
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (std::ranges::any_of(kMarks, [&](std::string_view mark) { return std::string_view(*entry).starts_with(mark); }))
      return true;
  }
  return false;
}

void require_joined_tasks(const Communicator& world) {
  if (world.size() > 1) return;
  // An mpirun inside a Slurm job has the last word.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const char* tasks = getenv(name);
    if (tasks == nullptr) continue;
    if (std::atoi(tasks) <= 1) return;
    throw InputError(fmt::format(
        "the launcher started {} tasks, but MPI sees one rank; use srun --mpi=pmix, or the mpirun of the MPI that "
        "Undula was built with. To give each task a run of its own, unset {}",
        std::atoi(tasks), name));
  }
}

}  // namespace undula

/// Stands between HDF5 and MPI, through MPI's profiling interface. Open MPI reports a failed write only by its count,
/// and HDF5 then leaves a flush half way on that rank alone, so that all ranks wait for each other.
extern "C" int MPI_File_write_at(MPI_File file, MPI_Offset offset, const void* values, int count, MPI_Datatype type,
                                 MPI_Status* status) {
  MPI_Status own;
  if (status == MPI_STATUS_IGNORE) status = &own;
  const int result = PMPI_File_write_at(file, offset, values, count, type, status);
  MPI_Count written = 0;
  MPI_Count size = 0;
  MPI_Get_elements_x(status, MPI_BYTE, &written);
  MPI_Type_size_x(type, &size);
  if (written != size * count) MPI_File_call_errhandler(file, MPI_ERR_IO);
  return result;
}
