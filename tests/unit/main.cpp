#include <gtest/gtest.h>

#include "src/mesh/communicator.hpp"

int main(int argc, char** argv) {
  const undula::MpiSession mpi(argc, argv);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
