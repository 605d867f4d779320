#include "src/solvers/shallow_water/structures/plant.hpp"

#include "src/solvers/shallow_water/gpu_stage.hpp"

namespace undula::shallow_water {

Plant::Plant(const Setup& setup)
    : domain_(setup.domain), works_(setup.works), is_textbook_(setup.numerics.is_textbook) {
  if (works_.barriers.empty() && works_.links.empty()) return;
  Stream& stream = domain_.stream;
  std::vector<Link> links = works_.links;
  std::map<Index, std::vector<int>> by_cell;
  for (std::size_t n = 0; n < links.size(); ++n) {
    Link& link = links[n];
    const Structure* source = works_.sources[n];
    if (source != nullptr && source->series) link.curve = curves_.emplace_back(stream, *source->series).curve();
    if (link.is_by_head) {
      link.curve.times = tables_.emplace_back(stream, source->pump_curve[0]).data();
      link.curve.values = tables_.emplace_back(stream, source->pump_curve[1]).data();
      link.curve.rows = static_cast<int>(tables_.back().size());
    }
    for (int port = link.ports[0]; port < link.ports[2] && link.kind < LinkKind::gate; ++port) {
      if (domain_.owned(kCentres).contains(works_.ports[port].at)) by_cell[works_.ports[port].at].push_back(port);
    }
  }
  std::vector<SharedPort> mine;
  std::vector<int> numbers;
  for (const auto& [at, own] : by_cell) {
    mine.push_back({at, static_cast<int>(numbers.size()), static_cast<int>(numbers.size() + own.size())});
    numbers.insert(numbers.end(), own.begin(), own.end());
  }
  barriers_ = {stream, works_.barriers};
  links_ = {stream, links};
  states_ = {stream, std::vector<LinkState>(links.size())};
  ports_ = {stream, works_.ports};
  waters_ = {domain_.device(), ports_.size()};
  gains_ = {domain_.device(), ports_.size()};
  mine_ = {stream, mine};
  numbers_ = {stream, numbers};
}

void Plant::share_waters() {
  if (domain_.communicator.size() == 1) return;
  std::vector<PortWater> waters = waters_.to_host(domain_.stream);
  domain_.communicator.sum(
      {reinterpret_cast<double*>(waters.data()), waters.size() * sizeof(PortWater) / sizeof(double)});
  waters_.copy_from(domain_.stream, waters.data(), waters.size());
  domain_.stream.synchronize();
}

void Plant::operate_links(const TimeStep* time_step) const {
  const OperateLinks work{links_.data(), states_.data(), ports_.data(), waters_.data(), gains_.data(), time_step};
  const auto count = static_cast<int>(links_.size());
  if constexpr (kHasCuda) {
    if (domain_.stream.on_gpu() && !is_textbook_) return operate_on_gpu(domain_.stream, work, count);
  }
  for_each(domain_.stream, Box::line(count), work);
}

double Plant::sunk() const {
  if (states_.size() == 0) return 0;
  double sum = 0;
  for (std::size_t n = 0; const LinkState& state : states_.to_host(domain_.stream)) {
    const Link& link = works_.links[n++];
    if (link.kind == LinkKind::pump && link.ports[1] == link.ports[2]) sum += state.volume;
  }
  return sum;
}

void Plant::checkpoint(Archive& archive) {
  if (states_.size() == 0) return;
  std::vector<LinkState> states = states_.to_host(domain_.stream);
  archive.doubles("links", states);
  states_.copy_from(domain_.stream, states.data(), states_.size());
  domain_.stream.synchronize();
}

}  // namespace undula::shallow_water
