# Undula's compilers and libraries, for machines without root. See docs/install.md.
name: undula
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Every CUDA 12 from 12.0 on, and CUDA 13, accepts this GCC.
  - gcc 12.*
  - gxx 12.*
  - cmake >=3.25
  - ninja
  - pkg-config
  - openmpi
  - hdf5 * mpi_openmpi_*
  - fmt
  - tomlplusplus
  - cli11
  - nlohmann_json
  - eigen 3.4.*
  - spectralib
  - libgdal-core
  - libgdal-netcdf
  - fftw
  - zlib
  - assimp
  - udunits2
  - yaml-cpp
  - gtest
  - python >=3.11
  - pip
