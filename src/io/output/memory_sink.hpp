#pragma once

#include "src/io/output/sink.hpp"

namespace undula {

/// For a vector that only grows. Its pages are first touched by the threads that fill them.
template <class T>
struct UntouchedZeros {
  using value_type = T;

  UntouchedZeros() = default;
  template <class Other>
  UntouchedZeros(const UntouchedZeros<Other>& /*other*/) {}
  bool operator==(const UntouchedZeros&) const = default;

  T* allocate(std::size_t count) {
    void* memory = std::calloc(count, sizeof(T));
    return memory != nullptr ? static_cast<T*>(memory) : throw std::bad_alloc();
  }
  void deallocate(T* memory, std::size_t /*count*/) { std::free(memory); }
  void construct(T* /*place*/) {}
};

/// What a series would hold as an HDF5 file.
struct Record {
  using Bytes = std::vector<std::byte, UntouchedZeros<std::byte>>;

  struct Variable {
    std::string name;
    std::vector<std::string> dimensions;
    Shape shape;
    Attributes attributes;
    ValueType type = ValueType::float64;
    bool is_integer = false;  ///< Though it is held as `type`.
    Bytes values = {};
    std::vector<std::string> texts = {};  ///< In place of a coordinate's values.

    std::vector<double> as_doubles() const;
  };

  std::vector<Variable> arrays;
  std::vector<Variable> coordinates;  ///< The leading one is first.
  Attributes attributes;
  bool is_shared = false;  ///< Each rank has written a part of the arrays, and has zeros elsewhere.
};

using Records = std::map<std::string, Record>;

class MemorySink final : public Sink {
 public:
  using Sink::Sink;

  std::unique_ptr<Series> open(const std::string& name, const SeriesLayout& layout,
                               const Communicator& writers) override;
  /// Once its series are closed.
  Records take_records() { return std::move(records_); }

 private:
  Records records_;
};

}  // namespace undula
