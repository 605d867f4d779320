// An HDF5 file of arrays that grow along time, in the layout that netCDF-4 readers expect.
#pragma once

#include <filesystem>
#include <span>

#include "src/io/output/result_file.hpp"
#include "src/io/output/series.hpp"

namespace undula {

hdf5::Handle stored_type(ValueType of);

/// The complete rows of a series in time; −1 if it cannot be read.
std::int64_t stored_rows(const std::filesystem::path& path);

std::vector<double> stored_values(const std::filesystem::path& path, const std::string& array);

/// Rows are written and flushed before their times, so the length of `time` counts the complete rows even if the run is
/// killed. Room on the disk is taken before any write.
class SeriesFile final : public Series {
 public:
  SeriesFile(std::filesystem::path path, const SeriesLayout& layout, const Provenance& provenance,
             const Communicator& communicator);

  bool has_rows() const override { return time_ >= 0; }
  void add_rows(std::size_t count) override;
  void write(std::size_t array, Shape start, const Shape& count, ValueType type, const void* values) override;
  void commit(std::span<const double> times) override;
  void flush() override;

  std::size_t rows() const override { return rows_; }
  std::vector<double> times() const override { return hdf5::read_whole(time_); }
  std::vector<double> values(std::size_t array) const override { return hdf5::read_whole(arrays_[array]); }

 private:
  template <class Work>
  void explained(const Work& work) const;
  void open(const SeriesLayout& layout, const Communicator& communicator);
  void reserve(hsize_t added_rows);

  std::filesystem::path path_;
  bool is_root_;
  bool is_shared_;    ///< Among several ranks.
  Journal* journal_;  ///< Null unless it grows in time.
  hdf5::Handle file_;
  hdf5::Handle transfer_;
  hdf5::Handle time_;
  std::vector<hdf5::Handle> arrays_;
  hsize_t rows_ = 0;
  std::uintmax_t reserved_ = 0;  ///< The bytes that have their room on the disk.
};

}  // namespace undula
