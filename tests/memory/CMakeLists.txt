suri_suite(memory HOST boxes.cpp copies.cpp layout_copies.cpp lent_streams.cpp narrow_transposes.cpp pools.cpp resize.cpp KERNELS bounds.cpp columns.cpp lifetime.cpp view_as.cpp)
if(suri_has_dlpack)
  suri_suite(dlpack KERNELS dlpack.cpp)
endif()
