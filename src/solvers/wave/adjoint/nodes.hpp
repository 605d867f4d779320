// Fields on the nodes of the user's box, whole and on the host, where gradients are summed in one order.
#pragma once

#include "src/solvers/wave/wave.hpp"

namespace undula::wave {

/// x runs fastest.
using Nodes = std::vector<double>;

Nodes sample_nodes(const Quantity& quantity, const Grid& grid, double time);
/// From the derivatives by its values there to those by the user's array.
Derivative spread_nodes(const Quantity& quantity, const Grid& grid, Nodes nodes);

/// W: the share of its cell that a node has, which each wall that it lies on halves.
double share_of(const Grid& grid, const Index& at);

/// `factor` times W times a field on the device. With `folds`, a node also gets the cells of the layers that continue
/// it. Collective.
Nodes gather_nodes(const Domain& domain, const AnyView& field, double factor, bool folds);

/// The cells of a reading, by their depth in each axis's layers. Those in no layer have index zero.
std::map<Index, std::vector<CellWeight>> by_depth(const Grid& grid, const std::vector<CellWeight>& cells);

/// Multiplies each weight by its cell's ρ / W to that power, which is 1 or −1.
void weigh_by_density(const Setup& setup, std::vector<CellWeight>& cells, int power);

}  // namespace undula::wave
