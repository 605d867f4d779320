# Most of a file's time goes into headers and templates that its neighbours have too, so the files of a folder are
# compiled as one. Their anonymous namespaces are then one too, and must not repeat a name.

# The first hold the CPU's time loops, whose inlining must not depend on what else is in the unit. Nor may that of the
# next, since GCC fuses the complex products that it vectorises, whatever it is told, which changes their last bits.
set(compiled_alone wave maxwell shallow_water staggered transforms
  diffraction eigenstates filter_bank harmonic_inversion homodyne illumination mode_solver plane_wave purcell scattering
  step_fit gdal)
list(JOIN compiled_alone "|" compiled_alone)

function(compile_folders_together target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${UNDULA_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(files ${target} SOURCES)
  foreach(file IN LISTS files)
    if(NOT file MATCHES "/(${compiled_alone})\\.cpp$" AND file MATCHES "/(src|tests)/([a-z_/]+)/[a-z_0-9]+\\.cpp$")
      string(REPLACE "/" "_" folder ${CMAKE_MATCH_2})
      set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${folder})
    endif()
  endforeach()
endfunction()
