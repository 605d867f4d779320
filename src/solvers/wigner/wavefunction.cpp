#include "src/solvers/wigner/wavefunction.hpp"

#include "src/formula/algebra.hpp"
#include "src/solvers/wigner/potential.hpp"

namespace undula::wigner {
namespace {

constexpr std::array kPartsOfWavefunction{"real", "imaginary", "phase"};

}  // namespace

void Amplitude::describe(Section& section) {
  section.about(
      "A formula of the positions, or a table with these keys. A cubic spline runs through the samples, and past them "
      "it is zero.");
  file.emplace().describe_samples(section);
  section.key("file").help = "An array over the positions, in HDF5, NumPy or raw form.";
  section.key("origin").help = "The sample with the lowest coordinates, unless the file says.";
  section.key("spacing").help = "The distance between samples, unless the file says.";
}

void GivenWavefunction::describe(Section& section) {
  section.about("The pure state ψ = (real + i imaginary) exp(i phase), normalised.");
  const std::array helps{"Zero if left out, as are the others.", "Of the positions, as are the others.",
                         "In radians. Samples of it must be unwrapped."};
  for (std::size_t n = 0; n < parts_.size(); ++n) section.optional(kPartsOfWavefunction[n], parts_[n], helps[n]);
}

void GivenWavefunction::place(const Grid& grid, bool is_on_ring, const std::string& table, Document& document) {
  const int freedoms = freedoms_of(grid);
  const std::array formulas{&formulas_.real, &formulas_.imaginary, &formulas_.phase};
  samples_.clear();
  for (std::size_t n = 0; n < parts_.size(); ++n) {
    if (!parts_[n]) continue;
    const std::string path = table + "." + kPartsOfWavefunction[n];
    Formula& formula = *formulas[n] = parts_[n]->formula;
    require_only(formula, Side::x, grid, path, document);
    if (parts_[n]->file &&
        document.attempt(path, [&] { samples_.push_back(read_position_samples(*parts_[n]->file, grid)); })) {
      samples_.back().beyond = is_on_ring ? Spline::Beyond::tangent : Spline::Beyond::edge;
      formula = lookup(static_cast<int>(samples_.size()) - 1, variable(0), freedoms > 1 ? variable(1) : 0);
      for (int a = 0; a < freedoms && !is_on_ring; ++a) {
        formula = formula * call(Op::greater_equal, variable(a), samples_.back().knots[a].front()) *
                  call(Op::less_equal, variable(a), samples_.back().knots[a].back());
      }
    }
    const Axis& x = grid.axes[0];
    if (is_on_ring)
      formula = substitute(formula, {x.lower() + call(Op::mod, variable(0) - x.lower(), x.upper() - x.lower())});
  }
}

}  // namespace undula::wigner
