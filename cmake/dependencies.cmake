set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS C CXX)
find_package(OpenMP REQUIRED COMPONENTS CXX)
set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C HL)
if(NOT HDF5_IS_PARALLEL)
  message(FATAL_ERROR "The HDF5 that was found (${HDF5_C_INCLUDE_DIRS}) is serial. Set HDF5_ROOT to one built with MPI.")
endif()
find_package(fmt 9 REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(spectra 1.0 REQUIRED)
find_package(assimp REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Iconv REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET fftw3 fftw3f)
find_package(yaml-cpp REQUIRED)
# conda-forge's UDUNITS-2 describes itself to neither CMake nor pkg-config.
find_path(UDUNITS_INCLUDE_DIR udunits2.h PATH_SUFFIXES udunits2 REQUIRED)
find_library(UDUNITS_LIBRARY udunits2 REQUIRED)
# GDAL is not linked, but loaded on first use under the name of the version whose headers these are.
pkg_check_modules(GDAL REQUIRED gdal>=3.4)
file(REAL_PATH ${pkgcfg_lib_GDAL_gdal} gdal_file)
string(REGEX MATCH "libgdal\\.so\\.[0-9]+" gdal_name ${gdal_file})
cmake_path(GET gdal_file PARENT_PATH gdal_folder)
if(NOT gdal_folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
  list(APPEND CMAKE_BUILD_RPATH ${gdal_folder})
  list(APPEND CMAKE_INSTALL_RPATH ${gdal_folder})
endif()
set_source_files_properties(src/io/geo/gdal.cpp PROPERTIES COMPILE_DEFINITIONS UNDULA_GDAL_LIBRARY="${gdal_name}")
set(gdal_headers ${GDAL_INCLUDEDIR} ${GDAL_INCLUDE_DIRS})

add_library(undula_dependencies INTERFACE)
target_include_directories(undula_dependencies SYSTEM INTERFACE ${HDF5_INCLUDE_DIRS} ${gdal_headers})
target_link_libraries(undula_dependencies INTERFACE ${HDF5_HL_LIBRARIES} ${HDF5_LIBRARIES} MPI::MPI_CXX
  OpenMP::OpenMP_CXX fmt::fmt tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json Eigen3::Eigen
  Spectra::Spectra assimp::assimp
  ${CMAKE_DL_LIBS} ZLIB::ZLIB PkgConfig::FFTW Iconv::Iconv)
target_include_directories(undula_dependencies SYSTEM INTERFACE ${UDUNITS_INCLUDE_DIR})
# The target of yaml-cpp has a namespace from 0.8 on.
target_link_libraries(undula_dependencies INTERFACE ${UDUNITS_LIBRARY}
  $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
if(CMAKE_CUDA_COMPILER_LOADED)
  # The static runtime lets the program start where there is no driver.
  target_link_libraries(undula_dependencies INTERFACE $<LINK_ONLY:CUDA::cudart_static> $<LINK_ONLY:CUDA::cufft>)
endif()
