# Puts the inputs of inputs/bench/ into the program, so that `undula bench` works wherever it is copied.
file(GLOB_RECURSE bench_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/inputs/bench/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${bench_files})
set(bench_entries "")
foreach(path IN LISTS bench_files)
  get_filename_component(solver ${path} NAME_WE)
  file(READ ${path} text)
  string(APPEND bench_entries "{\"${solver}\", R\"toml(${text})toml\"},\n")
endforeach()

set(bench_inputs_source ${PROJECT_BINARY_DIR}/bench_inputs.cpp)
file(CONFIGURE OUTPUT ${bench_inputs_source} @ONLY CONTENT [[
#include <map>
#include <string>

namespace undula {
const std::map<std::string, std::string>& bench_inputs() {
  static const std::map<std::string, std::string> kInputs{@bench_entries@};
  return kInputs;
}
}
]])
