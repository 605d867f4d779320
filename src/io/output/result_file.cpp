#include "src/io/output/result_file.hpp"

namespace undula {
namespace {

using hdf5::check;
using hdf5::Handle;

/// A newer superblock marks a file as open, and it then cannot be read after a kill.
Handle result_access() {
  Handle access = hdf5::file_access();
  check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V110));
  return access;
}

}  // namespace

Handle create_result_file(const std::filesystem::path& path, const Provenance& provenance, bool with_input) {
  constexpr unsigned kTracked = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
  const Handle creation(H5Pcreate(H5P_FILE_CREATE));
  check(H5Pset_link_creation_order(creation, kTracked));
  check(H5Pset_attr_creation_order(creation, kTracked));
  Handle file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation, result_access()));
  hdf5::set_attribute(file, "format_version", kFormatVersion);
  hdf5::set_attribute(file, "undula_version", kVersion);
  hdf5::set_attribute(file, "solver", provenance.solver);
  if (with_input) hdf5::set_attribute(file, "input", provenance.input);
  return file;
}

Handle reopen_result_file(const std::filesystem::path& path, const Communicator& communicator) {
  const Handle access = result_access();
  if (communicator.size() > 1) {
    check(H5Pset_fapl_mpio(access, communicator.native(), MPI_INFO_NULL));
    // One writer changes the file's structure in a known order, and only after it has taken the room.
    H5AC_cache_config_t cache{};
    cache.version = H5AC__CURR_CACHE_CONFIG_VERSION;
    check(H5Pget_mdc_config(access, &cache));
    cache.metadata_write_strategy = H5AC_METADATA_WRITE_STRATEGY__PROCESS_0_ONLY;
    check(H5Pset_mdc_config(access, &cache));
  }
  Handle file(H5Fopen(path.c_str(), H5F_ACC_RDWR, access));
  file.leave_open_on_failure();
  return file;
}

}  // namespace undula
