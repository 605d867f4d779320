#include "src/solvers/maxwell/stepping/maxwell.hpp"

#include "src/solvers/maxwell/stepping/slanted_stepper.hpp"

namespace undula::maxwell {
namespace {

template <class Real>
std::unique_ptr<Fields> make_in(const Setup& setup) {
  if (setup.input.structure.slant()) return std::make_unique<SlantedStepper<Real>>(setup);
  return std::make_unique<YeeStepper<Real>>(setup);
}

}  // namespace

std::unique_ptr<Fields> make_stepper(const Setup& setup) {
  return setup.numerics.is_double ? make_in<double>(setup) : make_in<float>(setup);
}

}  // namespace undula::maxwell
