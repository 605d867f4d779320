#include "src/solvers/wigner/number/shared_matrix.hpp"

#include "src/device/launch.hpp"

namespace undula::wigner {
namespace {

constexpr int kFewestColumnsOfRank = 48;

// clang-format off
constexpr std::array<double, 7> kStageTimes{0, 1.0 / 5, 3.0 / 10, 4.0 / 5, 8.0 / 9, 1, 1};
/// Row s gives stage s, of which the last is the result. The row after that gives its error.
constexpr std::array<std::array<double, 7>, 8> kTableau{{
    {},
    {1.0 / 5},
    {3.0 / 40, 9.0 / 40},
    {44.0 / 45, -56.0 / 15, 32.0 / 9},
    {19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729},
    {9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656},
    {35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84},
    {71.0 / 57600, 0, -71.0 / 16695, 71.0 / 1920, -17253.0 / 339200, 22.0 / 525, -1.0 / 40}}};
// clang-format on

/// Diagonals, in host memory.
struct DiagonalList {
  std::vector<int> starts{0};
  std::vector<int> offsets;
  std::vector<Element> values;

  void add(const Sparse& matrix) {
    const auto rows = static_cast<int>(matrix.rows());
    std::vector<int> places(2 * rows, -1);
    for (int row = 0; row < rows; ++row) {
      for (Sparse::InnerIterator element(matrix, row); element; ++element) {
        if (element.value() == 0.0) continue;
        int& place = places[rows + element.index() - row];
        if (place < 0) {
          place = static_cast<int>(offsets.size());
          offsets.push_back(element.index() - row);
          values.resize(values.size() + rows);
        }
        values[std::int64_t{place} * rows + row] = {element.value().real(), element.value().imag()};
      }
    }
    starts.push_back(static_cast<int>(offsets.size()));
  }
};

}  // namespace

SharedMatrix::SharedMatrix(const Domain& domain, const NumberMatrix& matrix, Eigen::ArrayXd frequencies)
    : domain_(domain),
      sizes_(matrix.sizes),
      rows_(count_of(sizes_)),
      frequencies_(std::move(frequencies)),
      own_(Box::plane(0, 0, rows_, rows_)),
      matrix_(domain.device(), own_.size()),
      trial_(domain.device(), own_.size()),
      phases_(domain.device(), std::int64_t{kStages} * rows_) {
  domain.stream.copy(matrix_.data(), matrix.values.data(), matrix_.size() * sizeof(Element));
  if (const int ranks = domain.communicator.size(); ranks > 1 && rows_ >= kFewestColumnsOfRank * ranks) {
    own_ = columns_of(domain.communicator.rank());
    courier_.emplace(domain, domain.stream, own_.size() * sizeof(Element), matrix_.size() * sizeof(Element));
  }
  for (Buffer<Element>& each : slopes_) each = Buffer<Element>(domain.device(), own_.size());
  std::vector<std::array<int, 2>> quanta(rows_);
  for (int state = 0; state < rows_; ++state) quanta[state] = {state / sizes_[1], state % sizes_[1]};
  quanta_ = {domain.stream, quanta};
  upload_phases(0);
}

Box SharedMatrix::columns_of(int rank, int reach) const {
  const int ranks = domain_.communicator.size();
  return Box::plane(0, 0, rows_, rows_)
      .with(1, std::max(0, rows_ * rank / ranks - reach), std::min(rows_, rows_ * (rank + 1) / ranks + reach));
}

void SharedMatrix::upload(const Generator& generator) {
  DiagonalList list;
  list.add(generator.drift);
  for (const auto& [left, right] : generator.jumps) {
    // Each stands for a product and its adjoint, which of a Lindblad operator are the same.
    const bool are_same = Sparse(2.0 * left - right).squaredNorm() == 0;
    for (const Sparse* factor : are_same ? std::vector{&right, &right} : std::vector{&left, &right, &right, &left})
      list.add(*factor);
  }
  reach_ = 0;
  for (const int offset : list.offsets) reach_ = std::max(reach_, std::abs(offset));
  std::vector<int> indices = list.starts;
  indices.insert(indices.end(), list.offsets.begin(), list.offsets.end());
  if (indices.size() > indices_.size() || list.values.size() > values_.size()) domain_.stream.synchronize();
  indices_.reserve(domain_.device(), indices.size());
  values_.reserve(domain_.device(), list.values.size());
  // A copy from pageable memory has read it all by the time that it returns.
  indices_.copy_from(domain_.stream, indices.data(), indices.size());
  values_.copy_from(domain_.stream, list.values.data(), list.values.size());
  operators_ = {indices_.data(), indices_.data() + list.starts.size(), whole_columns(values_),
                static_cast<int>(list.starts.size()) - 1};
}

void SharedMatrix::upload_phases(double length) {
  if (std::exchange(phased_length_, length) == length) return;
  std::vector<Element> all;
  all.reserve(phases_.size());
  for (const double share : kStageTimes) {
    for (const double frequency : frequencies_) all.push_back(polar<double>(1, frequency * share * length));
  }
  phases_.copy_from(domain_.stream, all.data(), all.size());
}

/// Those within `reach` of this rank's own.
void SharedMatrix::fetch_columns(const Columns& matrix, int reach) {
  if (!courier_) return;
  const int me = domain_.communicator.rank();
  const std::size_t column_bytes = rows_ * sizeof(Element);
  Courier::Messages sends;
  Courier::Messages receives;
  for (int rank = 0; rank < domain_.communicator.size(); ++rank) {
    const auto list = [&](Courier::Messages& messages, const Box& columns, int first) {
      if (rank != me && !columns.empty())
        messages.push_back({rank, (columns.lower[1] - first) * column_bytes, columns.extent(1) * column_bytes});
    };
    list(sends, own_ & columns_of(rank, reach), own_.lower[1]);
    list(receives, columns_of(rank) & columns_of(me, reach), 0);
  }
  const auto pack = [&] {
    for (const Courier::Message& each : sends)
      domain_.stream.copy(courier_->outgoing() + each.offset, matrix[own_.lower[1]] + each.offset / sizeof(Element),
                          each.bytes);
  };
  courier_->begin(pack, sends, receives);
  courier_->finish();
  for (const Courier::Message& each : receives)
    domain_.stream.copy(matrix[0] + each.offset / sizeof(Element), courier_->incoming() + each.offset, each.bytes);
}

void SharedMatrix::differentiate(const Columns& at, int stage, const Generators& generators) {
  if (const std::optional<Generator> generator = generators(kStageTimes[stage])) upload(*generator);
  fetch_columns(at, reach_);
  for_each(domain_.stream, own_, InRuns<Differentiate>{{at, operators_, phases(stage), slope(stage)}});
}

/// A stage in Schrödinger's picture or, past the last, the error.
void SharedMatrix::add_slopes(int stage, double length, const Columns& sum) {
  AddTerms adding{{}, {}, 0, phases(stage % kStages), sum};
  const auto add = [&adding](double weight, const Columns& term) {
    if (weight == 0) return;
    adding.terms[adding.term_count] = term;
    adding.weights[adding.term_count++] = weight;
  };
  for (int n = 0; n < stage; ++n) add(length * kTableau[stage][n], slope(n));
  add(stage < kStages ? 1 : 0, whole_columns(matrix_));
  for_each(domain_.stream, own_, InRuns<AddTerms>{adding});
}

void SharedMatrix::begin(const Generators& generators) { differentiate(whole_columns(matrix_), 0, generators); }

SharedMatrix::Trial SharedMatrix::try_step(double length, const Generators& generators, double floor) {
  upload_phases(length);
  for (int stage = 1; stage < kStages; ++stage) {
    add_slopes(stage, length, whole_columns(trial_));
    differentiate(whole_columns(trial_), stage, generators);
  }
  const Columns error = slope(1);  // Which neither the error nor the next step needs.
  add_slopes(kStages, length, error);
  JudgeStep::Total total =
      reduce(domain_.stream, own_, JudgeStep{error, whole_columns(trial_), floor * floor, quanta_.data()});
  if (is_split()) total = domain_.communicator.merged(total);
  return {std::sqrt(total.squared_error), {total.highest[0] + 1, total.highest[1] + 1}};
}

void SharedMatrix::accept_step() {
  std::swap(matrix_, trial_);
  for_each(domain_.stream, own_, InRuns<AddTerms>{{{slope(kStages - 1)}, {1}, 1, phases(kStages - 1), slope(0)}});
}

NumberMatrix SharedMatrix::whole() {
  fetch_columns(whole_columns(matrix_), rows_);
  NumberMatrix matrix{sizes_, Eigen::MatrixXcd(rows_, rows_)};
  domain_.stream.copy(matrix.values.data(), matrix_.data(), matrix_.size() * sizeof(Element));
  domain_.stream.synchronize();
  return matrix;
}

}  // namespace undula::wigner
