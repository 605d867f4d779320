# `cmake --install`, the CPack archive and .deb, and the wheel's share of both.

# The installed program finds its libraries where the build did: cuFFT, or those of a conda environment or a module.
set_target_properties(undula PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

if(SKBUILD)
  # The command is the program itself, so no rank has to start Python.
  set(program_folder ${SKBUILD_SCRIPTS_DIR})
  set(data_folder undula)
else()
  include(GNUInstallDirs)
  set(program_folder ${CMAKE_INSTALL_BINDIR})
  set(data_folder ${CMAKE_INSTALL_DATADIR}/undula)
  install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
  install(DIRECTORY docs TYPE DOC)
endif()
install(TARGETS undula RUNTIME DESTINATION ${program_folder})
install(DIRECTORY inputs/ scripts/studies DESTINATION ${data_folder}/examples
  PATTERN "*.out" EXCLUDE PATTERN "__pycache__" EXCLUDE)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_FILE_NAME undula-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "wave solvers for GPUs and clusters")
set(CPACK_PACKAGE_DESCRIPTION "Simulates light, sound, water and matter waves on GPUs and CPUs, over any number\nof MPI ranks.")
set(CPACK_PACKAGE_CONTACT "The Undula developers" CACHE STRING "The maintainer that a .deb names")
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# No library shows the need for mpirun, nor for the daemon that Open MPI starts for even one rank.
set(CPACK_DEBIAN_PACKAGE_DEPENDS mpi-default-bin)
string(REPLACE ".so." "" CPACK_DEBIAN_PACKAGE_RECOMMENDS ${gdal_name})
include(CPack)
