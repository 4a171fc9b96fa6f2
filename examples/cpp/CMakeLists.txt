cmake_minimum_required(VERSION 3.16)
project(redair_example CXX)
set(CMAKE_CXX_STANDARD 17)
set(PROTO_DIR "${CMAKE_CURRENT_SOURCE_DIR}/../../proto" CACHE PATH "The folder that holds redair.proto")

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++ protobuf)
find_program(PROTOC protoc REQUIRED)
find_program(GRPC_PLUGIN grpc_cpp_plugin REQUIRED)

add_custom_command(
  OUTPUT redair.pb.cc redair.grpc.pb.cc
  COMMAND ${PROTOC} -I ${PROTO_DIR} --experimental_allow_proto3_optional --cpp_out=. --grpc_out=.
          --plugin=protoc-gen-grpc=${GRPC_PLUGIN} redair.proto
  DEPENDS ${PROTO_DIR}/redair.proto)
add_executable(simulator simulator.cc redair.pb.cc redair.grpc.pb.cc)
target_include_directories(simulator PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(simulator PkgConfig::GRPC Threads::Threads)
