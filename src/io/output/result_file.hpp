// What all HDF5 files of results have in common.
#pragma once

#include <filesystem>

#include "src/io/hdf5.hpp"
#include "src/io/output/provenance.hpp"
#include "src/mesh/communicator.hpp"

namespace undula {

/// A new file with the attributes that every result has.
hdf5::Handle create_result_file(const std::filesystem::path& path, const Provenance& provenance,
                                bool with_input = true);
/// Opens such a file for all ranks to write to.
hdf5::Handle reopen_result_file(const std::filesystem::path& path, const Communicator& communicator);

}  // namespace undula
