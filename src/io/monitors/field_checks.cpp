#include "src/io/monitors/field_checks.hpp"

#include "src/device/launch.hpp"
#include "src/mesh/axis_tables.hpp"

namespace undula {

FirstCell find_non_finite(const Domain& domain, const FieldInfo& field, const AnyView& values) {
  const auto search = [&]<class Real>(const View<Real>& view) {
    return reduce(domain.stream, domain.owned(field.location), FindNonFinite<Real>{view});
  };
  return domain.communicator.merged(std::visit(search, values));
}

FieldError measure_error(const Domain& domain, const FieldInfo& field, const AnyView& values, const Quantity& exact,
                         double time) {
  const Box interior = domain.grid.interior(field.location);
  const AxisTableSet weights = quadrature_weights(domain, field.location, interior);
  ErrorSums sums;
  exact.sample(domain, domain.owned(field.location) & interior, time,
               [&](const Box& block, const View<const double>& known) {
                 const auto sum = [&]<class Real>(const View<Real>& view) {
                   return reduce(domain.stream, block, SumErrors<Real>{view, known, weights.view()});
                 };
                 sums.merge(std::visit(sum, values));
               });
  sums = domain.communicator.merged(sums);

  const auto norms = [volume = sums.volume.value()](const NormSums& of) {
    return Norms{of.absolute.value() / volume, std::sqrt(of.squared.value() / volume), of.largest};
  };
  const Norms error = norms(sums.error);
  const Norms size = norms(sums.exact);
  if (size.l2 == 0) return {error, std::nullopt};
  return {error, Norms{error.l1 / size.l1, error.l2 / size.l2, error.max / size.max}};
}

}  // namespace undula
