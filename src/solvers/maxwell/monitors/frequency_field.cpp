#include "src/io/monitors/region.hpp"
#include "src/solvers/maxwell/monitors/monitors.hpp"
#include "src/solvers/maxwell/monitors/spectrum.hpp"

namespace undula::maxwell {
namespace {

class FrequencyFieldSpec final : public SpectralSpec {
 public:
  using SpectralSpec::field_numbers;
  using SpectralSpec::fields;
  using SpectralSpec::SpectralSpec;

  std::vector<Selection> selections;
  SeriesLayout layout{.leading = "frequency"};

  void describe(Section& section, const std::vector<std::string>& known) override {
    section.about("Complex fields at chosen frequencies, over the source's spectrum.");
    describe_fields(section, {known.begin(), known.begin() + kComponents});
    region_.describe(section);
    describe_frequencies(section);
  }

  void resolve(const MonitorSetting& setting, Document& document) override {
    resolve_fields(setting);
    document.attempt("monitor." + name, [&] {
      region_.require_inside(setting.grid);
      for (const FieldInfo& field : fields()) {
        selections.push_back(region_.select(setting.grid, field.location));
        for (const char* part : {"_re", "_im"}) {
          add_array(layout, setting.grid, {field.name + part, field.meaning, field.location}, selections.back(),
                    ValueType::float64);
        }
      }
    });
  }

  std::vector<std::string> file_names() const override { return {name + ".h5"}; }
  double disk_bytes(const Timeline& /*timeline*/) const override { return memory_bytes(); }

  double memory_bytes() const override {
    double values = 0;
    for (const Selection& selection : selections) values += static_cast<double>(selection.samples.size());
    return values * static_cast<double>(frequencies().size() * sizeof(Complex<double>));
  }

  bool takes_slant() const override { return true; }
  std::unique_ptr<Monitor> open(const MonitorContext& context) const override;

 private:
  Region region_;
};

class FrequencyField final : public SpectralMonitor {
 public:
  FrequencyField(const FrequencyFieldSpec& spec, const MonitorContext& context)
      : SpectralMonitor(spec, context), spec_(spec) {
    for (std::size_t n = 0; n < spec.selections.size(); ++n) {
      patches_.push_back(&add_patch(spec.field_numbers()[n], spec.selections[n].cells()));
    }
  }

  void conclude(std::int64_t /*step*/, Findings& /*findings*/) override {
    const Domain& domain = context().domain;
    const std::unique_ptr<Series> file = context().sink.open(spec_.name, spec_.layout, domain.communicator);
    for (std::size_t n = 0; n < spec_.frequencies().size(); ++n) {
      file->add_rows(1);
      const Phasor amplitude = incidence(n).amplitude;
      for (std::size_t field = 0; field < patches_.size(); ++field) {
        for (Piece& piece : pieces(*patches_[field], n)) {
          undo_slant(patches_[field]->component, piece.cells, n, piece.values);
          write(*file, field, piece, amplitude);
        }
      }
      file->commit(std::span(spec_.frequencies()).subspan(n, 1));
    }
  }

  bool follows_medium_in(const Box& /*cells*/) const override { return false; }

  void pull(Cotangents& cotangents, Readings& readings) const override {
    const std::size_t frequencies = spec_.frequencies().size();
    for (std::size_t field = 0; field < patches_.size(); ++field) {
      const auto count = patches_[field]->cells.size();
      const std::vector<Phasor> all =
          cotangents.take_complex(spec_.name, spec_.fields()[field].name, frequencies * count);
      for (std::size_t n = 0; n < frequencies; ++n) {
        std::vector<Phasor> weights(count);
        std::ranges::transform(
            std::span(all).subspan(n * count, count), weights.begin(),
            [amplitude = incidence(n).amplitude](Phasor value) { return std::conj(value) / amplitude; });
        undo_slant(patches_[field]->component, patches_[field]->cells, n, weights);
        spread(*patches_[field], n, weights, readings);
      }
    }
  }

 private:
  void undo_slant(int component, const Box& cells, std::size_t n, std::vector<Phasor>& values) const {
    for (std::int64_t cell = 0; cell < std::ssize(values) && structure().slant(); ++cell) {
      values[cell] *= std::polar(
          1.0, spec_.angular(n) * dot(structure().slowness(), structure().position(component, cells.index(cell))));
    }
  }

  void write(Series& file, std::size_t field, const Piece& piece, Phasor amplitude) const {
    const Box samples = spec_.selections[field].samples_in(piece.cells);
    std::vector<double> part(piece.values.size() + 1);
    for (const int imaginary : {0, 1}) {
#pragma omp parallel for schedule(static) if (std::ssize(part) > kCellsWorthThreads)
      for (std::size_t n = 0; n < piece.values.size(); ++n) {
        const Phasor value = piece.values[n] / amplitude;
        part[n] = imaginary != 0 ? value.imag() : value.real();
      }
      write_samples(file, 2 * field + imaginary, context().domain.grid, {}, samples, ValueType::float64, part.data());
    }
  }

  const FrequencyFieldSpec& spec_;
  std::vector<const Patch*> patches_;
};

std::unique_ptr<Monitor> FrequencyFieldSpec::open(const MonitorContext& context) const {
  return std::make_unique<FrequencyField>(*this, context);
}

}  // namespace

std::unique_ptr<SpectralSpec> make_frequency_field_spec(const Observed& observed) {
  return std::make_unique<FrequencyFieldSpec>(observed);
}

}  // namespace undula::maxwell
