// Units of measure, given as text. UDUNITS-2 knows them; its database is read when two different ones first meet.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace undula {

/// What a value in `from` is multiplied by to be in `to`; none if they measure different things. Throws InputError for
/// a unit that is not known. Letter case is heeded where it makes sense of `from`, so "MM/HR" is a rate of rain.
std::optional<double> unit_factor(std::string_view from, std::string_view to);

/// The same for an amount of water, which may also be given by its mass: "kg m-2" is a depth of 1 mm.
std::optional<double> water_unit_factor(std::string_view from, std::string_view to);

/// `unit_factor`, which also throws InputError if they measure different things.
double required_unit_factor(std::string_view from, std::string_view to);

bool is_known_unit(std::string_view text);

}  // namespace undula
