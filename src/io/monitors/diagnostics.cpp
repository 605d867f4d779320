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
      file_.emplace(context.folder / "diagnostics", layout, context.provenance);
  }

  std::int64_t next_pause() const override { return next_; }

  void observe(std::int64_t step) override {
    if (step != next_) return;
    measure(step);
    next_ += stride_;
  }

  void conclude(std::int64_t step, Findings& findings) override {
    if (step != next_ - stride_) measure(step);
    for (std::size_t n = 0; n < diagnostics_.size(); ++n) findings.results[diagnostics_[n].name] = values_[n];
  }

  void close() override {
    if (file_) file_->close();
  }

 private:
  void measure(std::int64_t step) {
    values_.clear();
    for (const Diagnostic& diagnostic : diagnostics_) values_.push_back(diagnostic.measure());
    if (file_) file_->append(timeline_.time(step), values_);
  }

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
