# The core: everything that needs no PostgreSQL header. The Makefile links it into the extension.
cmake_minimum_required(VERSION 3.24)
project(kafka_stream VERSION 0.1.0 LANGUAGES CXX)

option(KAFKA_STREAM_TESTS "Build the core's unit tests" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
add_compile_options(-Wall -Wextra)

find_package(Threads REQUIRED)
find_package(simdjson REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(protobuf REQUIRED IMPORTED_TARGET protobuf>=3.21)
find_library(RDKAFKA_LIBRARY rdkafka REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_library(CURL_LIBRARY curl REQUIRED)
find_library(CRYPTO_LIBRARY crypto REQUIRED)
find_library(GSSAPI_LIBRARY gssapi_krb5 REQUIRED)
find_library(KRB5_LIBRARY krb5 REQUIRED)

file(GLOB core_sources CONFIGURE_DEPENDS src/base/*.cpp src/kafka/*.cpp src/format/*.cpp src/registry/*.cpp
  src/mapping/*.cpp)
add_library(kafka_stream_core STATIC ${core_sources})
target_include_directories(kafka_stream_core PUBLIC src)
target_link_libraries(kafka_stream_core PUBLIC simdjson::simdjson ${RDKAFKA_LIBRARY} ${CSV_LIBRARY}
  PkgConfig::protobuf ${CURL_LIBRARY} ${CRYPTO_LIBRARY} ${GSSAPI_LIBRARY} ${KRB5_LIBRARY} Threads::Threads)

if(KAFKA_STREAM_TESTS)
  find_package(GTest REQUIRED)
  enable_testing()
  file(GLOB unit_sources CONFIGURE_DEPENDS test/unit/*.cpp)
  add_executable(unit_tests ${unit_sources})
  target_link_libraries(unit_tests PRIVATE kafka_stream_core GTest::gtest_main)
  include(GoogleTest)
  gtest_discover_tests(unit_tests)
endif()
