// Stores and restores the state of SiteLists, and fits one that was stored with another model of metal surfaces.
#pragma once

#include <unordered_map>

#include "src/io/output/archive.hpp"
#include "src/solvers/maxwell/medium/site_lists.hpp"
#include "src/solvers/maxwell/medium/surface_charge.hpp"

namespace undula::maxwell {

template <class Real>
class SiteCheckpoint {
 public:
  explicit SiteCheckpoint(const SiteLists<Real>& lists) : lists_(lists), stream_(*lists.stream), parts_(lists.parts) {}

  /// The state of interfaces and poles, after that of the `fields`. Returns whether those had to be fitted to surfaces
  /// that were smoothed in another way when they were stored. `stored` is the box by which sites number their cells.
  bool checkpoint(Archive& archive, const Structure& structure, const Domain& domain, const View<Real>& fields,
                  const Box& stored) const {
    if (archive.has("surface_scheme")) {
      int scheme = 1;
      archive.value("surface_scheme", scheme);
      keep_records(archive, stored, [](const Site& /*site*/) { return std::vector<int>(); });
      return false;
    }
    std::vector<SurfaceEdge> edges = find_surface_edges(structure, domain);
    EdgesByOffset by_offset;
    for (SurfaceEdge& edge : edges)
      by_offset[fields.offset(edge.at) + edge.component * fields.component_stride] = &edge;
    // There each edge had the poles of all its materials.
    keep_records(archive, stored, [&](const Site& site) {
      const auto found = by_offset.find(site.cell + site.component * fields.component_stride);
      return found != by_offset.end() && found->second->is_gap && site.last_term > site.first_term
                 ? places_among_all_poles(structure, *found->second)
                 : std::vector<int>();
    });
    if (domain.communicator.max(edges.empty() ? 0 : 1) == 0) return false;
    fit_poles(structure, domain, by_offset, fields.component_stride);
    find_displacements(by_offset, fields);
    move_charge_into_metal(edges, structure, domain);
    return domain.communicator.max(correct_fields(by_offset, fields) ? 1 : 0) > 0;
  }

 private:
  /// By their place in the first part of the fields.
  using EdgesByOffset = std::unordered_map<std::int64_t, SurfaceEdge*>;

  std::vector<Real> electric_on_host(const View<Real>& fields, int part) const {
    std::vector<Real> values(3 * fields.component_stride);
    stream_.copy(values.data(), fields.data + part * kComponents * fields.component_stride,
                 values.size() * sizeof(Real));
    stream_.synchronize();
    return values;
  }

  /// In a dielectric each pole's P has no divergence either, nor has its rate. Any that was left would ring undamped.
  void fit_poles(const Structure& structure, const Domain& domain, const EdgesByOffset& edges,
                 std::int64_t stride) const {
    const std::vector<Site> sites = lists_.pole_sites.to_host(stream_);
    const std::vector<Term<Real>> terms = lists_.pole_terms.to_host(stream_);
    std::vector<PoleState<Real>> states = lists_.pole_states.to_host(stream_);
    const auto fit = [&](int pole, Real PoleState<Real>::*member) {
      std::vector<SurfaceEdge> own;
      std::vector<int> its_terms;
      for (const Site& site : sites) {
        const auto found = edges.find(site.cell + site.component * stride);
        for (int t = site.first_term; t < site.last_term && found != edges.end(); ++t) {
          if (terms[t].index != pole || terms[t].weight == 0) continue;
          const std::complex<double> value(states[t].*member, parts_ > 1 ? states[terms.size() + t].*member : 0);
          own.emplace_back(*found->second).displacement = terms[t].weight / found->second->inverse * value;
          its_terms.push_back(t);
        }
      }
      move_charge_into_metal(own, structure, domain);
      for (std::size_t n = 0; n < own.size(); ++n) {
        const int t = its_terms[n];
        states[t].*member += static_cast<Real>(own[n].correction.real() / terms[t].weight);
        if (parts_ > 1)
          states[terms.size() + t].*member += static_cast<Real>(own[n].correction.imag() / terms[t].weight);
      }
    };
    int pole = 0;
    for (std::size_t material = 0; material < structure.materials().size(); ++material) {
      for (std::size_t n = 0; n < structure.materials()[material].poles.size(); ++n, ++pole) {
        if (structure.metals()[material]) continue;
        fit(pole, &PoleState<Real>::polarisation);
        fit(pole, &PoleState<Real>::change);
      }
    }
    if (!states.empty())
      stream_.copy(lists_.pole_states.data(), states.data(), states.size() * sizeof(PoleState<Real>));
    stream_.synchronize();
  }

  /// D = ε (E + what the poles have taken from E − what interfaces have added).
  void find_displacements(const EdgesByOffset& edges, const View<Real>& fields) const {
    const std::vector<Site> sites = lists_.pole_sites.to_host(stream_);
    const std::vector<Term<Real>> terms = lists_.pole_terms.to_host(stream_);
    const std::vector<PoleState<Real>> states = lists_.pole_states.to_host(stream_);
    const std::vector<CoupledEdge> couplings = lists_.couplings.to_host(stream_);
    const std::vector<Real> coupled = lists_.coupled.to_host(stream_);
    for (int part = 0; part < parts_; ++part) {
      const auto add = [&](std::int64_t cell, int component, double field) {
        const auto found = edges.find(cell + component * fields.component_stride);
        if (found == edges.end() || found->second->inverse == 0) return;
        found->second->displacement += std::complex<double>(1 - part, part) * field / found->second->inverse;
      };
      const std::vector<Real> electric = electric_on_host(fields, part);
      for (const auto& [offset, edge] : edges) add(offset, 0, electric[offset]);
      for (const Site& site : sites) {
        double taken = 0;
        for (int t = site.first_term; t < site.last_term; ++t)
          taken += terms[t].weight * states[part * terms.size() + t].polarisation;
        add(site.cell, site.component, taken);
      }
      for (std::size_t n = 0; n < couplings.size(); ++n)
        add(fields.offset(couplings[n].at()), couplings[n].component, -coupled[part * couplings.size() + n]);
    }
  }

  /// No step changes E in a perfect conductor, so it must start at zero. Returns whether any surface has moved.
  bool correct_fields(const EdgesByOffset& edges, const View<Real>& fields) const {
    bool has_moved = false;
    for (int part = 0; part < parts_; ++part) {
      std::vector<Real> electric = electric_on_host(fields, part);
      for (const auto& [offset, edge] : edges) {
        has_moved = has_moved || edge->is_gap || (edge->inverse == 0 && electric[offset] != 0);
        const double change = part == 0 ? edge->correction.real() : edge->correction.imag();
        electric[offset] = edge->inverse == 0 ? 0 : electric[offset] + static_cast<Real>(change);
      }
      stream_.copy(fields.data + part * kComponents * fields.component_stride, electric.data(),
                   electric.size() * sizeof(Real));
      stream_.synchronize();
    }
    lists_.polarise(fields, true);
    return has_moved;
  }

  /// `places` gives the numbers under which a site's first terms are stored, where those are not 0, 1, ...
  void keep_records(Archive& archive, const Box& stored,
                    const std::function<std::vector<int>(const Site&)>& places) const {
    std::vector<std::int64_t> couplings;
    std::vector<std::int64_t> sites;
    std::vector<std::int64_t> terms;
    for (const CoupledEdge& coupling : lists_.couplings.to_host(stream_))
      couplings.push_back(archive.key(coupling.at(), coupling.component));
    for (const Site& site : lists_.pole_sites.to_host(stream_)) {
      sites.push_back(archive.key(stored.index(site.cell), site.component));
      std::vector<int> own = places(site);
      while (std::ssize(own) < site.last_term - site.first_term) own.push_back(own.empty() ? 0 : own.back() + 1);
      // The terms of H are numbered far above those of E.
      const int first = site.component < 3 ? site.component : site.component + (1 << 19);
      for (const int place : own) terms.push_back(archive.key(stored.index(site.cell), first + 3 * place));
    }
    const auto checkpoint = [&](const std::string& name, const std::vector<std::int64_t>& keys, void* data, int width) {
      std::vector<Real> own(keys.size() * width);
      for (int part = 0; part < parts_; ++part) {
        Real* first = static_cast<Real*>(data) + part * own.size();
        if (!own.empty()) stream_.copy(own.data(), first, own.size() * sizeof(Real));
        stream_.synchronize();
        std::vector<double> values(own.begin(), own.end());
        archive.records(name + std::to_string(part), keys, values, width);
        if (!archive.restores() || own.empty()) continue;
        std::ranges::copy(values, own.begin());
        stream_.copy(first, own.data(), own.size() * sizeof(Real));
        stream_.synchronize();
      }
    };
    checkpoint("interfaces", couplings, lists_.coupled.data(), 1);
    checkpoint("pole_fields", sites, lists_.last_fields.data(), 1);
    checkpoint("poles", terms, lists_.pole_states.data(), 2);
  }

  const SiteLists<Real>& lists_;
  Stream& stream_;
  int parts_;
};

}  // namespace undula::maxwell
