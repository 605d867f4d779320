#include "src/solvers/wigner/sketcher.hpp"

namespace undula::wigner {
namespace {

class WignerSketcher final : public Sketcher {
 public:
  explicit WignerSketcher(const Input& input) : input_(input) {}

  std::vector<Sketch> sketch(const Grid& coarse, Stream& stream) const override {
    const Potential& potential = input_.potential(false);
    const SplineTable table = potential.table(stream);
    Sketch found{{"potential", "at t = 0", kCellCentres}, {}};
    std::fill(found.field.location.begin() + freedoms_of(coarse), found.field.location.end(), Place::absent);
    const Box box = coarse.interior(found.field.location);
    for (std::int64_t n = 0; n < box.size(); ++n) {
      Variables point{};
      for (int a = 0; a < freedoms_of(coarse); ++a) point[a] = coarse.axes[a].coordinate(Place::half, box.index(n)[a]);
      found.values.push_back(evaluate(potential.formula(), point, table.splines()));
    }
    return {found};
  }

 private:
  const Input& input_;
};

}  // namespace

std::unique_ptr<Sketcher> make_sketcher(const Input& input) { return std::make_unique<WignerSketcher>(input); }

}  // namespace undula::wigner
