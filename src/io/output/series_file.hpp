// An HDF5 file of arrays that grow along time, in the layout that netCDF-4 readers expect.
#pragma once

#include <filesystem>
#include <span>

#include "src/io/output/result_file.hpp"

namespace undula {

struct SeriesLayout {
  struct Coordinate {
    std::string name;
    std::vector<double> values;
    std::string along = {};  ///< The dimension whose entries it labels; empty if it is a dimension itself.
    bool is_integer = false;
    std::vector<std::string> texts = {};  ///< In place of the values.

    /// A dimension of `count` whole numbers from `first` on.
    static Coordinate numbering(const std::string& name, std::size_t count, double first = 0);
  };
  struct Array {
    std::string name;
    std::string meaning;
    hid_t type = H5I_INVALID_HID;
    std::vector<std::string> dimensions = {};  ///< After time.
    hdf5::Shape chunk = {};                    ///< Time included.
    bool is_label = false;                     ///< A coordinate of the arrays that have all its dimensions.
    bool is_compressed = false;
    std::map<std::string, std::string> attributes = {};
  };

  std::vector<Coordinate> coordinates;
  std::vector<Array> arrays;
  /// The dimension that takes the place of time in a file of spectra or modes. With none, arrays are only written.
  std::string leading = "time";
  bool is_leading_integer = false;
  std::map<std::string, std::string> attributes = {};
  std::string crs = {};  ///< That of x and y as WKT, if they have one.
};

/// Of arrays of text, whose values are `const char*`. Only one rank can write them.
hdf5::Handle text_type();

/// The complete rows of a series in time; −1 if it cannot be read.
std::int64_t stored_rows(const std::filesystem::path& path);

/// Every method is collective, the destructor too. Rows are written and flushed before their times, so the length of
/// `time` counts the complete rows even if the run is killed. Room on the disk is taken before any write.
class SeriesFile {
 public:
  SeriesFile(std::filesystem::path path, const SeriesLayout& layout, const Provenance& provenance,
             const Communicator& communicator);

  bool has_rows() const { return time_ >= 0; }
  void add_rows(hsize_t count);
  /// `start` counts rows from the first of those just added. A rank with nothing to write gives a count of zero.
  void write(std::size_t array, hdf5::Shape start, const hdf5::Shape& count, hid_t type, const void* values);
  void commit(std::span<const double> times);
  void flush();

  /// What a resumed run finds in it. These are not collective.
  hsize_t rows() const { return rows_; }
  std::vector<double> times() const { return hdf5::read_whole(time_); }
  std::vector<double> values(std::size_t array) const { return hdf5::read_whole(arrays_[array]); }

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
