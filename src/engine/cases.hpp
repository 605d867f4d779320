// The cases of a sweep: every combination of the entries of some factors.
#pragma once

#include "src/io/input/document.hpp"
#include "src/mesh/communicator.hpp"

namespace undula {

/// The key as the input spells it, as far as the input has it. A parameter's bare name will do.
std::string spelled_key(const std::string& key, const Document& input);

/// Whether a column with that heading only labels the rows of a table of cases.
bool is_label(const std::string& heading);

struct Factor {
  struct Column {
    std::string name;
    std::vector<std::string> cells;  ///< As after KEY= on the command line. An empty one leaves the key as it is.
    bool is_key = true;              ///< Else it only labels the rows.
  };

  std::vector<Column> columns;
  bool is_table = false;

  std::size_t size() const { return columns[0].cells.size(); }

  /// From KEY=A,B,C or KEY=FROM:TO:COUNT, and from a table whose header has the keys. These throw InputError.
  static Factor varying(const std::string& option, const Document& input);
  static Factor reading(const std::filesystem::path& file, const Document& input);
};

/// Lets the cases that are made from `input` keep what they read from its files for each other. Collective.
void share_reading(const Document& input, const Communicator& communicator);

/// The last factor changes fastest.
class Cases {
 public:
  static constexpr std::size_t kMost = 100'000;

  /// Throws InputError if it repeats a key, or makes too many.
  void add(Factor factor);

  const std::vector<Factor>& factors() const { return factors_; }
  std::size_t size() const { return size_; }
  /// Its entry of each factor.
  std::vector<std::size_t> entries(std::size_t number) const;
  std::vector<std::string> assignments(std::size_t number) const;
  Document document(const Document& input, std::size_t number) const;
  /// Of its folder.
  static std::string name(std::size_t number);

 private:
  std::vector<Factor> factors_;
  std::size_t size_ = 1;
};

}  // namespace undula
