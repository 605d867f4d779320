#pragma once

#include "src/solvers/shallow_water/storage.hpp"
#include "src/solvers/shallow_water/subgrid/survey.hpp"

namespace undula::shallow_water {

/// The Fields and SubgridFields of a rank. The host fills them, so they must be in its memory.
template <class Real>
class SubgridStorage : public Storage<Real> {
 public:
  using Storage<Real>::fields;

  explicit SubgridStorage(const Setup& setup) : Storage<Real>(setup), shores_(setup.outline.edges.size()) {
    add(own.hypsometry);
    for (int axis = 0; axis < 2; ++axis) add(own.profiles[axis]), add(own.now[axis]), add(own.next[axis]);
    own.stored = this->add_array();
    own.wet = this->add_array();
    std::fill_n(own.wet, this->stored().size(), 1);
    std::map<Index, std::size_t> edges;
    for (std::size_t n = 0; const EdgeCell& edge : setup.outline.edges) edges[edge.at] = n++;
    survey_cells(setup.input, setup.works, setup.domain, fields.start, [&](const Index& at, const CellSurvey& survey) {
      lay(fields.cell(at), survey);
      const auto edge = edges.find(at);
      for (int face = 0; face < 2 * fields.dimension && edge != edges.end(); ++face)
        shores_[edge->second].profiles[face] = survey.relief.profile(face);
    });
    this->finish(setup.input);
  }

  SubgridFields<Real> own;

  /// What a step reads of other ranks' cells, and what its cells read of their faces.
  std::vector<View<Real>> state() const {
    std::vector<View<Real>> all = views_of(own.now);
    for (Real* array : {fields.now.depth, fields.now.x, fields.now.y, own.stored, own.wet})
      all.push_back(this->view(array));
    return all;
  }
  std::vector<View<Real>> views_of(const std::array<Planes<Current, Real>, 2>& currents) const {
    return {this->view(currents[0].plane(0)), this->view(currents[0].plane(1)), this->view(currents[1].plane(0)),
            this->view(currents[1].plane(1))};
  }
  const std::vector<Shore<double>>& shores() const { return shores_; }

  template <template <class> class Item>
  static Item<Real> rounded(const Item<double>& item) {
    const auto members = std::bit_cast<std::array<double, Planes<Item, Real>::kMembers>>(item);
    std::array<Real, Planes<Item, Real>::kMembers> narrow{};
    std::ranges::transform(members, narrow.begin(), [](double member) { return static_cast<Real>(member); });
    return std::bit_cast<Item<Real>>(narrow);
  }

 private:
  template <template <class> class Item>
  void add(Planes<Item, Real>& planes) {
    // Planes that lay a power of two apart would fight for the same lines of the cache.
    planes.stride = ((this->stored().size() / 16 + 1) | 1) * 16;
    planes.data = planes_.emplace_back(this->domain().device(), planes.stride * planes.kMembers).data();
  }

  template <template <class> class Item>
  static void store(const Planes<Item, Real>& planes, std::int64_t cell, const Item<double>& item) {
    const auto members = std::bit_cast<std::array<Real, Planes<Item, Real>::kMembers>>(rounded(item));
    for (std::size_t m = 0; m < members.size(); ++m) planes.plane(m)[cell] = members[m];
  }

  void lay(std::int64_t cell, const CellSurvey& survey) {
    if (std::isnan(survey.bed)) fields.flags[cell] = kMasked;
    fields.bed[cell] = std::isnan(survey.bed) ? 0 : static_cast<Real>(survey.bed);
    store(own.hypsometry, cell, survey.hypsometry);
    for (int axis = 0; axis < 2; ++axis) store(own.profiles[axis], cell, survey.upper_faces[axis]);
    // A given level is measured from the bed as it is stored, so that it is level on high ground too.
    const double rounding = survey.bed - fields.bed[cell];
    const double head = survey.hypsometry.pool(survey.stored).head;
    own.stored[cell] = static_cast<Real>(survey.is_level && survey.stored > 0 ? survey.hypsometry.depth(head + rounding)
                                                                              : survey.stored);
    const Pool<Real> pool = own.hypsometry[cell].pool(own.stored[cell]);
    fields.now.depth[cell] = pool.head;
    own.wet[cell] = pool.wet;
  }

  std::vector<Buffer<Real>> planes_;
  std::vector<Shore<double>> shores_;
};

}  // namespace undula::shallow_water
