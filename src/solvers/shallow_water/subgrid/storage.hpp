#pragma once

#include "kernels/shallow_water/subgrid_survey.hpp"
#include "src/solvers/shallow_water/storage.hpp"
#include "src/solvers/shallow_water/subgrid/survey.hpp"

namespace undula::shallow_water {

/// The Fields and SubgridFields of a rank.
template <class Real>
class SubgridStorage : public Storage<Real> {
 public:
  using Storage<Real>::fields;

  explicit SubgridStorage(const Setup& setup) : Storage<Real>(setup), shores_(setup.outline.edges.size()) {
    add(own.hypsometry);
    for (int axis = 0; axis < 2; ++axis) add(own.profiles[axis]), add(own.now[axis]), add(own.next[axis]);
    own.stored = this->add_array();
    own.wet = this->add_array();
    if (setup.input.infiltration && setup.input.infiltration->rate) own.runway = this->add_array();
    const Domain& domain = setup.domain;
    this->paint(own.wet, Effect::set, Quantity(1), 1, this->stored(), fields.start);
    std::map<Index, std::size_t> edges;
    for (std::size_t n = 0; const EdgeCell& edge : setup.outline.edges) edges[edge.at] = n++;
    std::vector<SurveyedCell<Real>> found;
    for (const Box& batch : survey_batches(setup.input, fields.owned)) {
      domain.check_interrupt();
      found.resize(batch.size());
      survey_cells(setup.input, setup.works, domain.grid, batch, fields.start,
                   [&](const Index& at, const CellSurvey& survey) {
                     View<SurveyedCell<Real>>::dense(found.data(), batch)[at] = rounded(fields.cell(at), survey);
                     const auto edge = edges.find(at);
                     for (int face = 0; face < 2 * fields.dimension && edge != edges.end(); ++face)
                       shores_[edge->second].profiles[face] = survey.relief.profile(face);
                   });
      const Buffer<SurveyedCell<Real>> on_device(domain.stream, found);
      for_each(domain.stream, Box::line(static_cast<int>(found.size())), LayCells<Real>{fields, own, on_device.data()});
      domain.stream.synchronize();
    }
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

  static SurveyedCell<Real> rounded(std::int64_t cell, const CellSurvey& survey) {
    // A given level is measured from the bed as it is stored, so that it is level on high ground too.
    const auto bed = static_cast<Real>(survey.bed);
    const double head = survey.hypsometry.pool(survey.stored).head + (survey.bed - bed);
    return {cell,
            bed,
            static_cast<Real>(survey.is_level && survey.stored > 0 ? survey.hypsometry.depth(head) : survey.stored),
            static_cast<Real>(survey.relief.runway()),
            rounded(survey.hypsometry),
            {rounded(survey.upper_faces[0]), rounded(survey.upper_faces[1])}};
  }

  std::vector<Buffer<Real>> planes_;
  std::vector<Shore<double>> shores_;
};

}  // namespace undula::shallow_water
