// The [source.NAME] tables, and the cells that each drives.
#pragma once

#include "src/io/data/point_list.hpp"
#include "src/io/data/signal.hpp"
#include "src/mesh/vector.hpp"
#include "src/solvers/wave/point_weights.hpp"

namespace undula::wave {

/// A part of a source that has one delay.
struct Element {
  std::vector<double> centre;
  double delay = 0;
  double weight = 1;
  int row = 0;          ///< Of a signal that has one for each element.
  double focusing = 0;  ///< The part of its delay that goes as one over the speed at the focus.
};

class Source {
 public:
  std::string path;
  Signal signal;
  RunUnits units;
  std::vector<Element> elements;  ///< Once it is placed.

  static Source point(std::string path, std::vector<double> position, const Signal& signal);
  void describe(Section& section);
  /// Throws InputError unless it lies in the mesh.
  void place(const Grid& grid, const Medium& medium, Document& document);

  bool is_point() const { return kind_ == "point"; }
  bool is_array() const { return kind_ == "array"; }
  const Points& positions() const { return positions_.points(); }
  /// The centres of its elements, and the far end of a line.
  Points corners() const;
  /// What the density of an element is multiplied by at `time`. A piston differentiates its signal over
  /// the timeline's steps, to fourth order if `is_precise`.
  double strength(const Element& element, double time, const Timeline& timeline, bool is_precise) const;
  /// The transpose: adds `weight` times the derivative of that by the signal's samples.
  void spread(const Element& element, double time, const Timeline& timeline, bool is_precise, double weight,
              Derivative& derivative) const;
  /// Its density on the cells of `box`, ghost cells included.
  std::vector<CellWeight> cells(const Element& element, const Grid& grid, const FieldInfo& field, PointWeights& weights,
                                const Box& box) const;

  bool is_surface() const { return radius_ > 0; }
  /// Empty unless it is a focused array or a bowl.
  const std::vector<double>& focus() const { return focus_; }
  /// Points that stand for it in an integral.
  using Visitor = std::function<void(const std::vector<double>& point, double measure)>;
  void visit(const Element& element, const Grid& grid, const Visitor& use) const;

 private:
  void describe_array(Section& section);
  void place_array(const Grid& grid, const Medium& medium, Document& document);
  void visit_cap(const Vector& apex, int dimension, double spacing,
                 const std::function<void(const Vector&, double)>& use) const;
  Vector facing() const { return kind_ == "bowl" ? padded(focus_) - padded(position_) : padded(direction_); }

  std::string kind_ = "point";
  std::vector<double> position_;
  std::vector<double> to_;
  std::vector<double> direction_;
  std::vector<double> focus_;
  double radius_ = 0;
  PointList positions_;
  std::vector<double> delays_;
  std::vector<double> weights_;
};

}  // namespace undula::wave
