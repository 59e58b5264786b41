add_executable(suri-info info.cpp)
suri_own_target(suri-info)
target_compile_definitions(suri-info PRIVATE SURI_VERSION="${PROJECT_VERSION}")
target_link_libraries(suri-info PRIVATE suri::suri)
