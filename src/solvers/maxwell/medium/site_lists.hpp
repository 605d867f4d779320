// A rank's lists of interfaces and poles in device memory, with their state.
#pragma once

#include <utility>

#include "src/device/launch.hpp"
#include "src/solvers/maxwell/medium/painter.hpp"

namespace undula::maxwell {

template <class Real>
struct SiteLists {
  Stream* stream = nullptr;
  int parts = 1;
  Buffer<CoupledEdge> couplings;
  Buffer<CouplingWeights<Real>> weights;
  Buffer<Real> coupled;
  Buffer<Site> pole_sites;
  Buffer<Term<Real>> pole_terms;
  Buffer<Pole<Real>> poles;
  Buffer<Real> last_fields;
  Buffer<PoleState<Real>> pole_states;

  SiteLists() = default;
  SiteLists(Stream& on, const Painting<Real>& painting, int count)
      : stream(&on),
        parts(count),
        weights(on, painting.palette.weights),
        pole_sites(on, painting.pole_sites),
        pole_terms(on, painting.pole_terms),
        poles(on, painting.palette.poles),
        last_fields(on.device(), pole_sites.size() * parts),
        pole_states(on.device(), pole_terms.size() * parts) {
    std::size_t edges = 0;
    for (const std::vector<CoupledEdge>& part : painting.couplings) edges += part.size();
    require_room(edges);
    couplings = {on.device(), edges};
    coupled = {on.device(), edges * parts};
    CoupledEdge* next = couplings.data();
    for (const std::vector<CoupledEdge>& part : painting.couplings)
      on.copy(std::exchange(next, next + part.size()), part.data(), part.size() * sizeof(CoupledEdge));
    on.synchronize();
  }

  /// Its entries in each part.
  template <class T>
  Box all_of(const Buffer<T>& list) const {
    return Box::line(static_cast<int>(list.size())).with(3, 0, parts);
  }

  Couple<Real> coupler(const Medium<Real>& medium, const View<Real>& fields) const {
    Index axes{};
    for (int a = 0; a < 3; ++a) axes[a] = medium.stride[a] != 0 ? 1 : 0;
    return {medium, fields, couplings.data(), weights.data(), View<Real>::dense(coupled.data(), all_of(couplings)),
            axes};
  }
  void couple(const Medium<Real>& medium, const View<Real>& fields) const {
    for_each(*stream, all_of(couplings), coupler(medium, fields));
  }

  Polarise<Real> polariser(const View<Real>& fields, bool only_remembers = false) const {
    return {fields,
            pole_sites.data(),
            pole_terms.data(),
            poles.data(),
            View<Real>::dense(last_fields.data(), all_of(pole_sites)),
            View<PoleState<Real>>::dense(pole_states.data(), all_of(pole_terms)),
            only_remembers};
  }
  void polarise(const View<Real>& fields, bool only_remembers = false) const {
    for_each(*stream, all_of(pole_sites), polariser(fields, only_remembers));
  }
};

}  // namespace undula::maxwell
