#include "src/solvers/wave/sketcher.hpp"

namespace undula::wave {
namespace {

class WaveSketcher final : public Sketcher {
 public:
  WaveSketcher(const Input& input, const Gathers& gathers) : input_(input), gathers_(gathers) {}

  std::vector<Sketch> sketch(const Grid& coarse, Stream& /*stream*/) const override {
    const Medium& medium = input_.medium;
    std::vector<Sketch> all{{{"speed", "wave speed", kCellCentres}, medium.speed.sketch(coarse)}};
    if (medium.has_density()) all.push_back({{"density", "density", kCellCentres}, medium.density.sketch(coarse)});
    return all;
  }

  void list_positions(Node& input) const override {
    const Survey& survey = input_.survey;
    if (survey.shot) {
      input.find("survey")->set("shots", Node::of(survey.shots.points()));
    }
    for (const Source& source : input_.sources) {
      if (!source.is_array()) continue;
      input.find("source")
          ->find(source.path.substr(source.path.find('.') + 1))
          ->set("elements", Node::of(source.positions()));
    }
    for (const TraceSpec* gather : gathers_) {
      Node& table = *input.find("monitor")->find(gather->name);
      table.set("receivers", Node::of(gather->receivers()));
      table.erase("relative");
    }
  }

 private:
  const Input& input_;
  const Gathers& gathers_;
};

}  // namespace

std::unique_ptr<Sketcher> make_sketcher(const Input& input, const Gathers& gathers) {
  return std::make_unique<WaveSketcher>(input, gathers);
}

}  // namespace undula::wave
