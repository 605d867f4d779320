#pragma once

#include "kernels/shallow_water/readout.hpp"
#include "src/io/monitors/diagnostics.hpp"

namespace undula::shallow_water {

/// The volumes of a run so far, and the cell that limits its step.
struct Ledger {
  double stored = 0;
  double in = 0;
  double out = 0;
  double rain = 0;
  double infiltrated = 0;
  double imbalance = 0;
  double stable_step = NAN;
  double limiting_x = NAN;
  double limiting_y = NAN;
};

struct LedgerEntry {
  const char* name;
  const char* meaning;
  double Ledger::*value;
};

inline constexpr auto kLedgerEntries = std::to_array<LedgerEntry>({
    {"stored", "volume of water on the mesh", &Ledger::stored},
    {"in", "volume from inflows and boundaries", &Ledger::in},
    {"out", "volume that left through boundaries", &Ledger::out},
    {"rain", "volume of rain", &Ledger::rain},
    {"infiltrated", "volume that soaked away", &Ledger::infiltrated},
    {"imbalance", "change of the stored volume that the others do not explain", &Ledger::imbalance},
    {"stable_step", "the step that the fastest waves allow", &Ledger::stable_step},
    {"limiting_x", "centre of the cell with the fastest waves", &Ledger::limiting_x},
    {"limiting_y", "centre of the cell with the fastest waves", &Ledger::limiting_y},
});

}  // namespace undula::shallow_water
