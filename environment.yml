# Undula's compilers and libraries, for machines without root. See docs/install.md.
name: undula
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake >=3.25
  - ninja
  - pkg-config
  - openmpi
  - hdf5 * mpi_openmpi_*
  - fmt
  - tomlplusplus
  - cli11
  - nlohmann_json
  - eigen
  - geotiff
  - libtiff >=4.5
  - proj
  - fftw
  - zlib
  - segyio
  - assimp
  - gtest
  - python >=3.11
  - pip
