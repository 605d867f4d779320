#include "src/io/monitors/diagnostics.hpp"

#include "src/io/output/table_file.hpp"

namespace undula {
namespace {

class Diagnostics final : public Monitor {
 public:
  Diagnostics(std::vector<Diagnostic> diagnostics, std::int64_t stride, const MonitorContext& context)
      : diagnostics_(std::move(diagnostics)), stride_(stride), timeline_(context.timeline) {
    SeriesLayout layout;
    for (const Diagnostic& diagnostic : diagnostics_)
      layout.arrays.push_back({diagnostic.name, diagnostic.meaning, {}, {}, {}});
    if (context.domain.communicator.is_root())
      file_.emplace(context.folder / "diagnostics", layout, 1, context.provenance);
  }

  std::int64_t next_pause() const override { return next_; }

  void observe(std::int64_t step) override {
    if (step != next_) return;
    values_.clear();
    for (const Diagnostic& diagnostic : diagnostics_) values_.push_back(diagnostic.measure());
    if (file_) file_->append(timeline_.time(step), values_);
    next_ = step == timeline_.steps ? kNever : std::min(step + stride_, timeline_.steps);
  }

  void close(Results& results) override {
    if (file_) file_->close();
    for (std::size_t n = 0; n < diagnostics_.size() && next_ == kNever; ++n) results[diagnostics_[n].name] = values_[n];
  }

 private:
  std::vector<Diagnostic> diagnostics_;
  std::int64_t stride_;
  Timeline timeline_;
  std::optional<TableFile> file_;
  std::int64_t next_ = 0;
  std::vector<double> values_;
};

}  // namespace

std::vector<std::string> diagnostics_file_names() { return {"diagnostics.h5", "diagnostics.csv"}; }

std::unique_ptr<Monitor> open_diagnostics(std::vector<Diagnostic> diagnostics, std::int64_t stride,
                                          const MonitorContext& context) {
  return std::make_unique<Diagnostics>(std::move(diagnostics), stride, context);
}

}  // namespace undula
