// The nodes round the steps of a medium, with the values that StepFits gives them.
#pragma once

#include "src/solvers/wave/given_field.hpp"
#include "src/solvers/wave/step_fit.hpp"

namespace undula::wave {

/// Each line of nodes is searched for steps, and takes those that it crosses within 45° of their normal. Steps under
/// two cells apart are fitted together. Small bodies, and the cut cells that no line takes, are left to cut_cells.hpp.
/// No value depends on the box that is asked for.
class StepNodes {
 public:
  StepNodes(std::shared_ptr<const GivenMedium> medium, int radius);

  bool is_needed() const { return has_steps(0) || has_steps(1) || has_steps(2); }
  /// Changes only the nodes round steps.
  void overwrite(Property property, const Box& box, const View<double>& out) const;

 private:
  struct Node {
    Index at;
    Material material;
  };
  class Tile;
  struct KeptTile {
    std::mutex fitting;
    std::optional<std::vector<Node>> nodes;  ///< By z.
  };

  bool has_steps(int a) const { return medium_->speed.has_steps(a) || medium_->density.has_steps(a); }
  /// Of the tile with that lowest node. Null if another thread has it, unless this one `waits`.
  const std::vector<Node>* tile(const Index& corner, bool waits) const;
  std::vector<Node> fit_tile(const Index& corner) const;

  std::shared_ptr<const GivenMedium> medium_;
  StepFits fits_;
  int tile_size_ = 0;
  mutable std::mutex mutex_;
  mutable std::map<Index, KeptTile> tiles_;
};

}  // namespace undula::wave
