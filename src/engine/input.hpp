// The whole input of a run: the tables that all solvers share, and the solver's own.
#pragma once

#include "src/io/data/quantity.hpp"
#include "src/io/input/geometry.hpp"
#include "src/mesh/placement.hpp"
#include "src/solvers/solver.hpp"

namespace undula {

struct TimeInput {
  double start = 0;
  double end = 0;
  std::optional<double> step;
  std::optional<double> courant;

  void describe(Section& section, Stepping stepping);
};

struct RunInput {
  std::string precision;
  std::string device = "auto";
  std::vector<int> split;
  std::vector<double> weights;
  bool share_gpu = false;
  std::string transport = "auto";
  bool loopback = false;
  bool stress = false;
  std::optional<int> pass_depth;
  std::optional<std::filesystem::path> data;
  std::optional<std::string> checkpoint_every;
  std::optional<double> checkpoint_seconds;
  std::optional<std::string> gradient_storage;
  std::optional<double> gradient_memory;
  DeviceRequest request;

  void describe(Section& section);
};

struct Input {
  explicit Input(const SolverInfo& info);

  const SolverInfo& solver;
  std::unique_ptr<Tables> tables;
  std::unique_ptr<Planner> planner;  ///< Once it has been read.
  MeshInput mesh;
  TimeInput time;
  RunInput run;
  MonitorSpecs monitors;
  std::vector<std::optional<Quantity>> exact;  ///< For each of the solver's fields.

  void describe(Section& section);
};

/// Throws InputError with every fault that shows in the keys themselves.
std::unique_ptr<Input> read_input(Document& document);

/// It must not outlive `input`.
Provenance provenance_of(const Input& input, const Document& document);

}  // namespace undula
