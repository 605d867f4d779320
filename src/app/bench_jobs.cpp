#include "src/app/bench_jobs.hpp"

#include "src/engine/solvers.hpp"

namespace undula {

std::vector<std::pair<std::string, Document>> bench_jobs(bool on_gpu) {
  const std::vector<std::pair<std::string, std::vector<std::string>>> on_cpu{
      {"maxwell_soi", {"mesh.spacing=0.08", "time.end=10", "monitor.through.wavelengths.count=11"}},
      {"maxwell_metasurface",
       {"mesh.upper=[3.5, 3.5, 1]", "monitor.near.upper=[3.5, 3.5, 0.8]", "object.2.repeat.count=[10, 10, 1]",
        "time.end=15"}},
      {"maxwell_soil", {"mesh.spacing=0.02", "time.end=1e-8"}},
      {"maxwell_plane", {"mesh.cells=1024", "time.end=40"}},
      {"maxwell_grey_region", {"mesh.spacing=0.05", "time.end=20"}},
      {"maxwell_unit_cell", {"time.end=20"}},
      {"wave_skull", {"mesh.spacing=0.75", "time.end=20", "time.step=0.08"}},
      {"wave_shot_3d", {"mesh.spacing=100", "time.step=0.008", "time.end=2", "source.shot.signal.frequency=2"}},
      {"wave_earth", {"mesh.spacing=40", "time.step=0.004", "source.shot.signal.frequency=4"}},
      {"flood_storm", {"mesh.spacing=20"}},
      {"flood_reach", {"time.end=600"}},
      {"wigner_cavity", {"mesh.cells=512", "time.end=1"}}};
  std::vector<std::pair<std::string, Document>> jobs;
  for (const auto& [name, overrides] : on_cpu) {
    Document& document =
        jobs.emplace_back(name, Document(bench_inputs().at(name), "inputs/bench/jobs/" + name + ".toml")).second;
    for (const std::string& assignment : on_gpu ? std::vector<std::string>() : overrides) document.override(assignment);
  }
  return jobs;
}

}  // namespace undula
